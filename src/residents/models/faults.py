"""What went wrong in one try, in terms that are the same for every provider."""

import re
from collections.abc import Collection
from enum import Enum, auto
from functools import cached_property

_QUOTA = re.compile(
    r"insufficient[_ ](quota|credit|balance)|credit balance|billing_(hard_limit|error|not_active)|usage limits"
    r"|per[ _]?day|limit: 0\b",
    re.IGNORECASE,
)
_BAD_KEY = re.compile(r"api[_ ]key[_ ](not valid|invalid|expired)|invalid[_ ]api[_ ]key", re.IGNORECASE)
_OVERFLOW = re.compile(
    r"context[_ ](length|window)|exceeds?[_ ](the )?(available )?context|(prompt|input) is too long|request too large"
    r"|input token count|maximum model length|max_model_len",
    re.IGNORECASE,
)
_STATED_WINDOW = re.compile(
    r"(?:context (?:length|size|window)(?: is| of)?(?: only)? \(?|n_ctx\W+|tokens > |\d > |allowed \(?|Limit )(\d{3,})"
)
_STATED_PROMPT = re.compile(r"(?:request \(|too long: |resulted in |token count \()(\d+)")
_NO_SUCH_MODEL = re.compile(r"model_not_found|not a valid model|(unknown|invalid) model", re.IGNORECASE)
_REPLY_LIMIT = re.compile(r"max_?(completion_|output_?)?tokens", re.IGNORECASE)
_SMALLEST_REPLY_LIMIT = 1_000  # a smaller number in an error is a status code or a lower bound


class Kind(Enum):
    BROKEN = auto()  # a lost connection or a server's error
    BUSY = auto()  # a rate limit
    SILENT = auto()  # a timeout
    OVERFLOW = auto()
    KEY = auto()
    QUOTA = auto()
    UNKNOWN_MODEL = auto()
    CERTIFICATE = auto()
    FILTERED = auto()  # the prompt, by a content filter
    REJECTED = auto()

    @property
    def is_transient(self) -> bool:
        return self in (Kind.BROKEN, Kind.BUSY, Kind.SILENT)


class Fault(Exception):  # noqa: N818  (internal: `remedies.explained` turns it into an error for the user)
    """`message` is for people; `body` is all that the server sent, codes included."""

    def __init__(
        self,
        message: str,
        status: int = 0,
        *,
        body: str = "",
        retry_after: float | None = None,
        kind: Kind | None = None,
    ) -> None:
        super().__init__(f"{message} (HTTP {status})" if status else message)
        self.status = status
        self.retry_after = retry_after
        self._message = message
        self._text = f"{message} {body}"
        self._kind = kind

    @cached_property
    def kind(self) -> Kind:
        if self._kind:
            return self._kind
        if self.status == 400 and '"content_filter"' in self._text:
            return Kind.FILTERED
        if self.status == 402 or _QUOTA.search(self._text) or self._is_bare_quota():
            return Kind.QUOTA
        if self.status in (401, 403) or _BAD_KEY.search(self._text):
            return Kind.KEY
        if self.status == 413 or _OVERFLOW.search(self._text):
            return Kind.OVERFLOW
        if self.status in (429, 529):
            return Kind.BUSY
        if self.status == 404 or _NO_SUCH_MODEL.search(self._text):
            return Kind.UNKNOWN_MODEL
        return Kind.BROKEN if self.status in (0, 408, 409) or 500 <= self.status != 501 else Kind.REJECTED

    @property
    def stated_window(self) -> int | None:
        match = _STATED_WINDOW.search(self._text)
        return int(match[1]) if match else None

    @property
    def stated_prompt(self) -> int | None:
        match = _STATED_PROMPT.search(self._text)
        return int(match[1]) if match else None

    def stated_reply_limit(self, asked: int) -> int | None:
        """The model's limit on the tokens of a reply, if the error states one below `asked`."""
        if not _REPLY_LIMIT.search(self._message):
            return None
        numbers = map(int, re.findall(r"(?<![\w.-])\d{1,9}\b", self._message))
        # An odd number is an exclusive bound, as in Google's "to 8193 (exclusive)".
        return max((n - n % 2 for n in numbers if _SMALLEST_REPLY_LIMIT <= n < asked), default=None)

    def blamed_parameter(self, parameters: Collection[str]) -> str | None:
        """The first of these that the server's complaint names."""
        for text in (self._message, self._text):
            found = [(match.start(), name) for name in parameters if (match := re.search(rf"\b{name}\b", text, re.I))]
            if found:
                return min(found)[1]
        return None

    def _is_bare_quota(self) -> bool:
        # Google words a limit per minute just as OpenAI words a spent quota.
        return "exceeded your current quota" in self._text and not self.retry_after and "PerMinute" not in self._text
