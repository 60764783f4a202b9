"""Collects one streamed reply, stops it if it loops, and removes its reasoning."""

import asyncio
import re
from collections.abc import AsyncGenerator
from contextlib import aclosing
from io import StringIO
from typing import Literal

from residents.domain.chat import Request, Token
from residents.models.faults import Fault, Kind
from residents.models.model import Finish, Piece
from residents.models.window import text_of

MAX_REPLY_CHARACTERS = 1_000_000
STALL_SECONDS = 300.0
_LOOP_CHARACTERS = 8_000  # real code repeats itself too, but rarely for this long
_LONGEST_PERIOD = 1_000
_BLANK_CHARACTERS = 2_000
_CHECK_EVERY = 250
_THOUGHT = re.compile(r"\s*(?:<(think|thinking|thought|reasoning)>|\[THINK\])")


def without_reasoning(text: str) -> str | None:
    """Only leading tags are reasoning: later ones belong to the reply's code. None if one is never closed."""
    while opening := _THOUGHT.match(text):
        _, closed, text = text.partition(f"</{opening[1]}>" if opening[1] else "[/THINK]")
        if not closed:
            return None
        text = re.sub(r"\A\s*\n|\A +", "", text)
    return text


def runs_away(text: str, prompt: str) -> bool:
    """It ends in a long stretch of blanks, or of one thing over and over, that is no copy from the prompt."""
    blanks, tail = text[-_BLANK_CHARACTERS:], text[-_LOOP_CHARACTERS:]
    if len(blanks) == _BLANK_CHARACTERS and blanks.isspace() and blanks not in prompt:
        return True
    return len(tail) == _LOOP_CHARACTERS and tail.find(tail[:-_LONGEST_PERIOD], 1) > 0 and tail not in prompt


class ReplyStream:
    """What has arrived so far, which is paid for even if the stream then breaks."""

    def __init__(self, request: Request) -> None:
        self._prefill = request.prefill
        self._prompt = text_of(request)
        self._next_check = _CHECK_EVERY
        self._text = StringIO(newline="")
        self._tail = ""
        self._has_reasoning = False
        self.size = 0  # characters, of reasoning too
        self.finish: Finish | Literal["runaway"] | None = None
        self.input_tokens = 0
        self.output_tokens = 0
        self.cost: float | None = None
        self.tokens: list[Token] = []

    async def read(self, pieces: AsyncGenerator[Piece], patience: float) -> None:
        clock = asyncio.get_running_loop().time
        try:
            async with aclosing(pieces), asyncio.timeout(patience) as deadline:
                async for piece in pieces:
                    self._take(piece)
                    if self.finish == "runaway":
                        return
                    if piece.text or piece.reasoning:
                        deadline.reschedule(clock() + (STALL_SECONDS if self._text.tell() else patience))
        except TimeoutError as error:
            if not self.finish:
                raise Fault("it timed out", kind=Kind.SILENT) from error
        except Fault as fault:
            if fault.kind is Kind.FILTERED:
                self.finish = "filter"
            elif not self.finish or fault.kind is not Kind.BROKEN:  # after the finish, only the token counts are lost
                raise
        if not self.finish:
            raise Fault("the connection closed before the reply was complete")

    @property
    def answer(self) -> str:
        """The whole reply, or "" where the model added nothing to its prefill but blanks and reasoning."""
        # JSON can split a character in two, or hold half of one.
        text = (
            self._text.getvalue()[:MAX_REPLY_CHARACTERS].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
        if self._prefill:
            added = text.removeprefix(self._prefill)  # some servers echo it
            return self._prefill + added if added.strip() or self.finish == "stop" else ""
        text = without_reasoning(text) or ""
        return text if text.strip() else ""

    @property
    def ran_out_thinking(self) -> bool:
        """Some providers hide the reasoning, and only the missing answer shows it."""
        thought = self._has_reasoning or _THOUGHT.match(self._text.getvalue()) is not None
        return self.finish == "length" and (thought or not self.answer)

    def _take(self, piece: Piece) -> None:
        self._text.write(piece.text)
        self.tokens += piece.tokens
        self._tail = (self._tail + piece.reasoning + piece.text)[-_LOOP_CHARACTERS:]
        self._has_reasoning |= bool(piece.reasoning)
        self.size += len(piece.text) + len(piece.reasoning)
        self.finish = self.finish or piece.finish
        self.input_tokens = piece.input_tokens or self.input_tokens
        self.output_tokens = piece.output_tokens or self.output_tokens
        self.cost = self.cost if piece.cost is None else piece.cost
        if self.size > MAX_REPLY_CHARACTERS:
            self.finish = "runaway"
        elif self.size >= self._next_check and not self.finish:
            self._next_check = self.size + _CHECK_EVERY
            if runs_away(self._tail, self._prompt):
                self.finish = "runaway"
