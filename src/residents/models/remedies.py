"""The error that the user sees when a call has failed and retrying will not help."""

from urllib.parse import urlsplit

from residents.domain.errors import ModelDownError, ModelError
from residents.domain.wording import first_line
from residents.models.choice import KEY_VARIABLE, ModelChoice
from residents.models.faults import Fault, Kind
from residents.models.providers import HOSTED

_LONGEST_QUOTE = 400


def quoted(fault: Fault, choice: ModelChoice) -> str:
    """The server's words on one line, without control codes, and without the key, which some servers echo."""
    text = str(fault).replace(choice.key, "[key]") if choice.key else str(fault)
    return first_line(" ".join("".join(c if c.isprintable() else " " for c in text).split()), _LONGEST_QUOTE)


def _model_and_host(choice: ModelChoice) -> str:
    """The model and its host. The rest of a URL may hold a password."""
    host = urlsplit(choice.base_url or "").netloc.rpartition("@")[2]
    return f"{choice.label} at {host}" if host else choice.label


def explained(fault: Fault, choice: ModelChoice) -> ModelError:
    what, remedy = _advice(fault, choice)
    kind = ModelDownError if fault.kind.is_transient or fault.kind is Kind.QUOTA else ModelError
    return kind(f"The model {_model_and_host(choice)} {what}: {quoted(fault, choice).rstrip('.')}.", remedy)


def _advice(fault: Fault, choice: ModelChoice) -> tuple[str, str]:
    match fault.kind:
        case Kind.CERTIFICATE:
            return "has a certificate that is not trusted", "Set SSL_CERT_FILE to the CA certificate that signed it."
        case Kind.KEY if choice.provider in HOSTED and (sign_in := HOSTED[choice.provider].sign_in):
            return "refused your credentials", sign_in
        case Kind.KEY if choice.api_key_env:
            return "refused the key", f"Check {choice.api_key_env}, or name another variable with --api-key-env."
        case Kind.KEY:
            return "needs an API key", f"Set {KEY_VARIABLE}, or name the variable that holds it with --api-key-env."
        case Kind.QUOTA:
            return "is out of quota or credit", "Top up the account, or choose another --model."
        case Kind.UNKNOWN_MODEL if choice.provider == "ollama":
            return "was not found", f"Run `ollama pull {choice.name}`, or check --model."
        case Kind.UNKNOWN_MODEL:
            also = ", and --base-url (most end in /v1)" if choice.base_url else ""
            return "was not found", f"Check --model{also}."
        case Kind.BUSY:
            when = f"in {fault.retry_after:,.0f} seconds" if fault.retry_after else "later"
            return "is over its rate limit", f"Try again {when}, or lower --concurrency."
        case Kind.BROKEN | Kind.SILENT:
            check = "that its server is running at that address (--base-url)" if choice.base_url else "the network"
            return "did not answer", "Try again." if choice.provider == "local" else f"Check {check}, and try again."
        case _:
            return "refused the request", "Check --model and --base-url."
