"""What fits in a model's window, judged without its tokenizer and corrected by what its server says."""

from residents.domain.chat import Request
from residents.models.choice import SMALLEST_WINDOW
from residents.models.model import TooLongError

_BYTES_A_TOKEN = 3  # code runs to 3 or 4, so this errs towards fitting
_TEMPLATE_TOKENS = 32
_MESSAGE_TOKENS = 8
_USUAL_MESSAGES = 8
_MARGIN = 0.97  # for a few characters of more than one byte
_SHRINK = 0.7


def tokens_in(size: int) -> int:
    return -(-size // _BYTES_A_TOKEN)


def prompt_tokens(request: Request) -> int:
    size = len(text_of(request).encode(errors="replace"))
    return tokens_in(size) + _TEMPLATE_TOKENS + _MESSAGE_TOKENS * (len(request.conversation) + 1)


def text_of(request: Request) -> str:
    return "".join([request.system, *request.conversation, request.prefill])


class Window:
    def __init__(self, name: str, tokens: int) -> None:
        self._name = name
        self.tokens = tokens
        self._characters_a_token = float(_BYTES_A_TOKEN)

    def room(self, max_tokens: int) -> int:
        free = self.tokens - self._reserved(max_tokens) - _TEMPLATE_TOKENS - _MESSAGE_TOKENS * _USUAL_MESSAGES
        return max(int(free * self._characters_a_token * _MARGIN), 0)

    def left_for_reply(self, request: Request) -> int:
        """The tokens that the prompt leaves. Raises TooLongError if they are too few."""
        needed = prompt_tokens(request)
        if not self._fits(request):
            if len(text_of(request)) <= self.room(request.max_tokens):  # dense text, such as Chinese
                self._characters_a_token = len(text_of(request)) / needed
            raise self._too_long(needed)
        return self.tokens - needed

    def overflowed(self, request: Request, window: int | None, prompt: int | None) -> None:
        """The server refused this request, and may have stated its window and its count of the prompt.

        Raises TooLongError unless a shorter limit on the reply is all that it takes.
        """
        needed = prompt_tokens(request)
        self.tokens = min(self.tokens, window or self.tokens)
        is_denser = prompt is not None and prompt > needed
        if window and not is_denser and needed + request.max_tokens > self.tokens and self._fits(request):
            return
        if prompt and is_denser:
            self._characters_a_token = min(self._characters_a_token, _BYTES_A_TOKEN * needed / prompt)
        if self.room(request.max_tokens) >= len(text_of(request)):
            smaller = int(needed * _SHRINK)
            self.tokens = min(self.tokens, max(smaller + min(request.max_tokens, smaller), SMALLEST_WINDOW))
        raise self._too_long(prompt or needed)

    def _reserved(self, max_tokens: int) -> int:
        """The tokens reserved for the reply: what it asks for, but at most half of the window."""
        return min(max_tokens, self.tokens // 2)

    def _fits(self, request: Request) -> bool:
        return prompt_tokens(request) + self._reserved(request.max_tokens) <= self.tokens

    def _too_long(self, needed: int) -> TooLongError:
        return TooLongError(
            f"A prompt of about {needed:,} tokens and its reply do not fit in the {self.tokens:,} of {self._name}.",
            "Give the model a larger window and say so with --context-window, or choose another --model.",
        )
