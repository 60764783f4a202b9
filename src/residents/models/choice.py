"""Which model the user named, and where it is. No network is touched here."""

import os
import re
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from residents.domain.errors import SetupError
from residents.models.providers import HOSTED

KEY_VARIABLE = "RESIDENTS_API_KEY"
SMALLEST_WINDOW = 512
_OLLAMA_PORT = 11434
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*(/.+\.gguf)?", re.ASCII)
PREFIXES = ("local", "ollama", *HOSTED)

Effort = Literal["low", "medium", "high"]


@dataclass(frozen=True)
class Sampling:
    """What the user has set. None leaves it to the model's profile and to each request."""

    effort: Effort | None = None
    temperature: float | None = None
    reply_tokens: int | None = None  # thinking included


@dataclass(frozen=True)
class ModelChoice:
    provider: str  # one of PREFIXES, or "server" for any Chat Completions server
    name: str  # "" with "local" is the embedded default
    base_url: str | None = None
    api_key_env: str | None = None  # the variable that holds the key; the key itself is never kept
    context_window: int | None = None
    concurrency: int | None = None
    sampling: Sampling = Sampling()
    fallback: "ModelChoice | None" = None  # takes over once this one is down

    @property
    def label(self) -> str:
        return self.name if self.provider == "server" else f"{self.provider}:{self.name or 'default'}"

    @property
    def key(self) -> str:
        return os.environ.get(self.api_key_env or "", "").strip()

    @property
    def is_free(self) -> bool:
        return self.provider in ("local", "ollama")


def parse_choice(
    model: str | None,
    base_url: str | None,
    *,
    api_key_env: str | None = None,
    context_window: int | None = None,
    concurrency: int | None = None,
) -> ModelChoice:
    if context_window is not None and context_window < SMALLEST_WINDOW:
        cause = f"A context window of {context_window} tokens is too small to work in."
        raise SetupError(cause, f"Give --context-window {SMALLEST_WINDOW} or more.")
    if concurrency is not None and concurrency < 1:
        raise SetupError(f"A concurrency of {concurrency} would allow no requests.", "Give --concurrency 1 or more.")
    provider, name = _split(model, base_url)
    if provider == "local":
        return ModelChoice(provider, _local_name(name), context_window=context_window)
    url = checked_url(base_url) if base_url else _usual_url(provider)
    variable = _key_variable(provider, api_key_env, has_own_url=bool(base_url))
    choice = ModelChoice(provider, name, url, variable, context_window, concurrency)
    if not re.fullmatch(r"[ -~]*", choice.key):
        raise SetupError(
            f"{variable} holds characters that are not valid in an API key.", "Set it to the key alone, on one line."
        )
    return choice


def _usual_url(provider: str) -> str | None:
    if provider not in HOSTED or not (variable := HOSTED[provider].url_variable):
        return ollama_url() if provider == "ollama" else None
    if not os.environ.get(variable):
        raise SetupError(f"There is no address for {provider}.", f"Set {variable}, or give --base-url.")
    return checked_url(os.environ[variable], variable)


def ollama_url() -> str:
    """OLLAMA_HOST may lack its scheme, host or port, and may be the address that Ollama listens on."""
    host = os.environ.get("OLLAMA_HOST", "").strip()
    if "://" not in host:
        host = f"127.0.0.1{host}" if host[:1] in ("", ":") else host
        host = f"http://{host}" if re.search(r":\d+(/|$)", host) else f"http://{host.rstrip('/')}:{_OLLAMA_PORT}"
    return checked_url(host.replace("//0.0.0.0", "//127.0.0.1"), "OLLAMA_HOST")


def checked_url(url: str, source: str = "--base-url") -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.port != 0 and (parts.hostname or "").encode("idna")
    except ValueError:
        parts, valid = None, False
    if not parts or not valid or not url.strip().isprintable() or " " in parts.netloc:
        raise SetupError(f"{source} is not an http or https address.", "Write it like http://localhost:8080/v1.")
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/chat/completions"), fragment="").geturl()


def is_hub_id(name: str) -> bool:
    return bool(_HUB_ID.fullmatch(name)) and ".." not in name


def _split(model: str | None, base_url: str | None) -> tuple[str, str]:
    if model is None:
        if base_url:
            raise SetupError("--base-url names a server but no model.", "Add --model NAME, as that server calls it.")
        return "local", ""
    model = model.strip()
    if not model or not model.isprintable():
        raise SetupError(f"{model!r} is not the name of a model.", "Leave --model out to use the built-in model.")
    prefix, colon, name = model.partition(":")
    if colon and prefix in PREFIXES:
        if not name.strip() and prefix != "local":
            raise SetupError(f"{model} names a provider but no model.", f"Give --model {prefix}:NAME.")
        return prefix, name.strip()
    if base_url:
        return "server", model
    raise SetupError(f"The model {model} names no known provider and no server.", _suggestions(model))


def _suggestions(model: str) -> str:
    prefix, colon, name = model.partition(":")
    likely = (
        known for known, provider in HOSTED.items() if provider.usual_names and re.match(provider.usual_names, model)
    )
    guess = next((f"{known}:{model}" for known in likely), "")
    if colon and (near := get_close_matches(prefix.lower(), PREFIXES, 1, cutoff=0.75)):
        guess = f"{near[0]}:{name}"
    elif not guess:
        guess = f"local:{model}" if model.endswith(".gguf") or "/" in model else f"ollama:{model}"
    return f"Did you mean --model {guess}? Give --model PROVIDER:NAME ({', '.join(PREFIXES)}), or add --base-url URL."


def _local_name(name: str) -> str:
    """An absolute path, an id on the model hub, or "" for the default."""
    if name in ("", "default"):
        return ""
    path = os.path.expanduser(name)  # noqa: PTH111  (pathlib raises for an unknown user or an overlong name)
    if os.path.exists(path):  # noqa: PTH110
        return str(Path(path).absolute())
    if is_hub_id(name) and not (name.count("/") == 1 and name.endswith(".gguf")):
        return name
    raise SetupError(
        f"There is no model at {name}.", "After local: give a .gguf file, a folder, OWNER/REPO or OWNER/REPO/FILE.gguf."
    )


def _key_variable(provider: str, named: str | None, *, has_own_url: bool) -> str | None:
    if named:
        if os.environ.get(named, "").strip():
            return named
        # What looks like no variable's name may be the key itself, which must not be shown.
        shown = named if re.fullmatch(r"[A-Z_][A-Z\d_]*", named) else "The variable named by --api-key-env"
        raise SetupError(f"{shown} is not set.", "Give --api-key-env the name of a variable that holds the key.")
    own = HOSTED[provider].key_variables if provider in HOSTED else ()
    candidates = (KEY_VARIABLE, *own) if has_own_url else own
    variable = next((name for name in candidates if os.environ.get(name, "").strip()), None)
    if own and not variable and not has_own_url:
        raise SetupError(
            f"There is no API key for {provider}.", f"Set {own[0]}, or name a variable with --api-key-env."
        )
    return variable
