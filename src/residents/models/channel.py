"""Calls to one open model: fitting each request to it, limiting concurrency, and retrying after errors."""

import json
import re
from dataclasses import replace
from itertools import count

from residents.domain.chat import Reply, Request
from residents.domain.usage import Usage
from residents.episode.events import Noted, Working
from residents.episode.log import Listener
from residents.models.backoff import Backoff
from residents.models.budget import Budget
from residents.models.choice import ModelChoice
from residents.models.faults import Fault, Kind
from residents.models.model import Backend, ModelInfo
from residents.models.reading import ReplyStream
from residents.models.remedies import explained, quoted
from residents.models.slots import Slots
from residents.models.window import Window, prompt_tokens, tokens_in

_EMPTY_RETRIES = 2
_THINKING_TOKENS = 25_000  # as OpenAI advises
_OPEN_ENDED_TOKENS = 2_048  # a request for at least this many is for an edit or a plan, which may run long
_OPTIONAL = (
    *("temperature", "seed", "stream_options", "stream", "max_tokens", "max_completion_tokens", "system"),
    *("reasoning_effort", "think", "thinking"),
)
_PREFILL = ("prefill", "continue_final_message")
_GRAMMAR = ("grammar", "structured_outputs", "guided_choice", "guided_grammar", "format")
_LIKELIHOODS = ("top_logprobs", "logprobs", "logit_bias")


class Channel:
    def __init__(self, choice: ModelChoice, backend: Backend, budget: Budget, notify: Listener) -> None:
        self.backend = backend
        self.window = Window(backend.info.name, backend.info.window)
        self.choice = choice
        self._budget = budget
        self._notify = notify
        self._slots = Slots(backend.info.slots, backend.info.pool)
        self._backoff = Backoff()
        self._refused: set[str] = set()
        self._reply_limit = choice.sampling.reply_tokens or backend.info.window
        self._reasons = backend.info.reasons or bool(choice.sampling.effort)
        self._thinks = self._reasons  # also set once a reply shows that it reasons

    @property
    def info(self) -> ModelInfo:
        """What the backend reported, corrected by what its errors have shown since."""
        info = self.backend.info
        return replace(
            info,
            window=self.window.tokens,
            can_prefill=info.can_prefill and self._refused.isdisjoint(_PREFILL),
            can_constrain=info.can_constrain and self._refused.isdisjoint(_GRAMMAR),
        )

    async def ask(self, request: Request) -> Reply:
        paid: list[Usage] = []
        thinks, empties = self._thinks, 0
        request = replace(request, temperature=max(request.temperature, self.choice.sampling.temperature or 0))
        while True:
            sent, reading = await self._ask_with_retries(request, thinks, paid)
            if reading.ran_out_thinking and self._fitted(request, thinks=True).max_tokens > sent.max_tokens:
                thinks = True
            elif not reading.answer and reading.finish == "stop" and empties < _EMPTY_RETRIES:
                empties += 1
                # At temperature 0, a local model would give the same empty reply again.
                request = replace(request, temperature=max(request.temperature, 0.3), seed=request.seed + 1)
            else:
                break
        cut_off = reading.finish != "stop" or not reading.answer
        self._thinks |= thinks and not cut_off
        text = reading.answer or sent.prefill
        if sent.prefill and not text.startswith(request.prefill):  # the server ignored the grammar for its end
            text = request.prefill + text.removeprefix(sent.prefill)
        return Reply(text, sum(paid, Usage()), cut_off, bool(sent.prefill), tuple(reading.tokens))

    async def _ask_with_retries(self, request: Request, thinks: bool, paid: list[Usage]) -> tuple[Request, ReplyStream]:
        """Try until a stream ends properly."""
        failures = count(1)
        while True:
            sent, refused = self._fitted(request, thinks=thinks), frozenset(self._refused)
            if self._reasons and not sent.has_aids and self.choice.sampling.temperature is None:
                refused |= {"temperature"}  # makers of reasoning models refuse it, or warn that a low one loops
            most = self._worst_case(sent, sent.max_tokens)
            async with self._slots.hold(most.tokens), self._budget.reserve(most):
                began, reading = await self._backoff.wait(), ReplyStream(sent)
                try:
                    await reading.read(self.backend.stream(sent, refused), self.backend.info.patience)
                except Fault as fault:
                    if fault.kind.is_transient:
                        self._pause(fault, began, next(failures))
                    else:
                        self._adapt(fault, sent, refused)
                    continue
                finally:
                    if reading.finish or reading.size:
                        paid.append(self._usage(sent, reading))
                        self._budget.spend(paid[-1])
            self._backoff.succeeded()
            return sent, reading

    def _fitted(self, request: Request, *, thinks: bool) -> Request:
        """The request as this model can take it."""
        if not (request.prefill and self.info.can_prefill):
            # A grammar for what follows a prefill does not describe a whole reply.
            request = replace(request, prefill="", stop=(), grammar="" if request.prefill else request.grammar)
        if not self.info.can_constrain:
            request = replace(request, choices=(), grammar="")
        elif all(choice.startswith(request.prefill) for choice in request.choices):
            request = replace(request, choices=tuple(c.removeprefix(request.prefill) for c in request.choices))
        if self.info.can_constrain and not (request.choices or request.grammar):
            request = _with_token_healing(request)
        if "system" in self._refused:
            first, *rest = request.conversation
            request = replace(request, system="", conversation=(f"{request.system}\n\n{first}", *rest))
        return replace(request, max_tokens=self._reply_tokens(request, thinks=thinks and not request.has_aids))

    def _reply_tokens(self, request: Request, *, thinks: bool) -> int:
        """As generous as the budget allows: unused tokens are free, but a cut-off reply is paid for and useless."""
        wanted = request.max_tokens
        if wanted >= _OPEN_ENDED_TOKENS:
            wanted = max(wanted, self.choice.sampling.reply_tokens or self.info.reply_tokens)
        wanted = min(wanted + _THINKING_TOKENS * thinks, self.window.left_for_reply(request), self._reply_limit)
        while wanted > request.max_tokens and not self._budget.affords(self._worst_case(request, wanted)):
            wanted = max(wanted * 3 // 4, request.max_tokens)
        return wanted

    def _worst_case(self, request: Request, reply_tokens: int) -> Usage:
        needed = prompt_tokens(request)
        return Usage(1, needed, reply_tokens, self.backend.price(needed, reply_tokens))

    def _pause(self, fault: Fault, began: float, failures: int) -> None:
        pause = self._backoff.failed(fault, began, failures)
        if pause is None:
            raise explained(fault, self.choice) from fault
        self._notify(Working(f"Trying {self.info.name} again in {pause:g} s: {quoted(fault, self.choice)}"))

    def _adapt(self, fault: Fault, sent: Request, refused: frozenset[str]) -> None:
        """Learn from a refusal how to ask next time, or raise."""
        if fault.kind is Kind.OVERFLOW:
            self.window.overflowed(sent, fault.stated_window, fault.stated_prompt)
        elif fault.kind is Kind.REJECTED:
            self._drop_parameter(fault, sent, refused)
        else:
            raise explained(fault, self.choice) from fault

    def _drop_parameter(self, fault: Fault, sent: Request, refused: frozenset[str]) -> None:
        is_constrained = sent.choices or sent.grammar
        suspects = {*_OPTIONAL, *(_PREFILL if sent.prefill else ()), *(_GRAMMAR if is_constrained else ())}
        suspects = suspects.union(_LIKELIHOODS if sent.alternatives or sent.banned else ()) - refused
        if limit := fault.stated_reply_limit(sent.max_tokens):
            if limit < self._reply_limit:
                self._reply_limit = limit
                self._notify(Noted(f"{self.info.name} gives at most {limit:,} tokens in one reply.", "warning"))
        elif (name := fault.blamed_parameter(suspects)) is None:
            raise explained(fault, self.choice) from fault
        elif name not in self._refused:
            self._refused.add(name)
            self._notify(Noted(f"{self.info.name} refused `{name}`, so later requests leave it out.", "warning"))

    def _usage(self, sent: Request, reading: ReplyStream) -> Usage:
        """Estimated where the server gave no counts."""
        taken = reading.input_tokens or prompt_tokens(sent)
        given = reading.output_tokens or tokens_in(reading.size)
        return Usage(1, taken, given, self.backend.price(taken, given) if reading.cost is None else reading.cost)


def _with_token_healing(request: Request) -> Request:
    """Moves the prefill's final punctuation into a grammar, so that the model has to write it itself.

    Otherwise the prefill may end inside a token, such as `):` with its line break, which confuses a small model.
    """
    end = re.search(r"""(?<=\S)[(){,:="' ]{0,6}[(){,:=]\Z""", request.prefill)
    if not end:
        return request
    return replace(request, prefill=request.prefill[: end.start()], grammar=rf"root ::= {json.dumps(end[0])} [^\x00]*")
