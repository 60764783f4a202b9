"""The one filter between secrets and prompts, records and reports."""

import hashlib
import re
from collections.abc import Iterable, Mapping

MASK = re.compile(r"\[secret-[0-9a-f]{8}\]")

_SHORTEST = 8
_LONG = 100_000
_SECRET_WORDS = r"api_?key|secret|token|passw(?:or)?d|credential|private_?key|access_?key"
_SECRET_NAME = re.compile(rf"{_SECRET_WORDS}|(?:^|_)(?:key|pass|dsn)$", re.IGNORECASE)
_SETTING = re.compile(
    r"""^[ \t]*(?:export +)?["']?([\w.:/-]+?)["']?[ \t]*[=:][ \t]*(?:"(.*?)(?<!\\)"|'(.*?)'|(.+?)(?:[ \t]+#.*|\s*)$)""",
    re.MULTILINE,
)
_BESIDE_A_CUT = re.compile(r"[\w+/-]{6,80}(?=\.\.\.)|(?<=\.\.\.)[\w+/-]{6,80}")
# Group 1 is the secret.
_SHAPES = [
    re.compile(
        r"\b((?:sk|rk)[-_][\w-]{20,}|(?:AKIA|ASIA)[0-9A-Z]{16}|gh[pousr]_\w{30,}|github_pat_\w{30,}|glpat-[\w-]{20,}"
        r"|xox[abprs]-[\w-]{10,}|AIza[\w-]{35}|hf_[A-Za-z0-9]{30,}|eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,})"
    ),
    re.compile(r"://[^\s/:@]{1,80}:([^\s/@{}$<>]{6,200})@"),
    re.compile(
        rf"""(?:{_SECRET_WORDS})\w{{0,30}}["']?(?:: ?\w+)?\s{{0,4}}[=:]\s{{0,4}}b?["']"""
        r"""(?=[^\s"']{0,200}\d)([^\s"'{}]{12,200})["']""",
        re.IGNORECASE,
    ),
]
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----([^-]{1,20000})")
_KEY_LINE = re.compile(r"[A-Za-z0-9+/=]{16,}")


class Secrets:
    """Masks known values and key-shaped text. Line numbers hold, and one value always gets one mask."""

    def __init__(self, known: Iterable[str] = (), salt: bytes = b"") -> None:
        self._salt = salt
        self._masks: dict[str, str] = {}
        self._searched: list[str] = []  # the last long texts, which are masked again at each turn
        self.learn(known)

    def learn(self, values: Iterable[str]) -> None:
        self._add(value for value in values if len(value) >= _SHORTEST)

    def mask(self, text: str) -> str:
        if len(text) < _SHORTEST:
            return text
        if text not in self._searched:
            self._add(match[1] for shape in _SHAPES for match in shape.finditer(text))
            self._add(line for key in _PRIVATE_KEY.findall(text) for line in _KEY_LINE.findall(key))
            self._searched = [text, *self._searched[:1]] if len(text) > _LONG else self._searched
        if "..." in text:  # test runners shorten long values, which leaves the ends of a secret
            ends = _BESIDE_A_CUT.findall(text)
            self._add([end for end in ends if any(s.startswith(end) or s.endswith(end) for s in self._masks)])
        for secret in sorted((secret for secret in self._masks if secret in text), key=len, reverse=True):
            text = text.replace(secret, self._masks[secret])
        return text

    def found_in(self, text: str) -> set[str]:
        return {secret for secret in self._masks if secret in text}

    def unmask(self, text: str, original: str) -> str:
        """Put back the secrets that `original` holds. No other secret can be drawn into a file this way."""
        for secret, mask in self._masks.items():
            if mask in text and secret in original:
                text = text.replace(mask, secret)
        return text

    def _add(self, secrets: Iterable[str]) -> None:
        for secret in secrets:
            if secret not in self._masks and not MASK.search(secret):
                digest = hashlib.sha256(self._salt + secret.encode(errors="replace")).hexdigest()
                self._masks[secret] = f"[secret-{digest[:8]}]"


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def secrets_in_environment(environment: Mapping[str, str]) -> list[str]:
    return [value for name, value in environment.items() if _SECRET_NAME.search(name) and _is_distinctive(value)]


def secrets_in_file(text: str) -> list[str]:
    """The values in a file such as `.env`, but for plain words such as `localhost`."""
    settings = [(match[1], "".join(match.groups("")[1:])) for match in _SETTING.finditer(text)]
    return [value for name, value in settings if _is_distinctive(value) or _SECRET_NAME.search(name)]


def _is_distinctive(value: str) -> bool:
    return not re.fullmatch(r"[a-z]{1,12}|[\d.]+|[/~.][\w./-]*", value)
