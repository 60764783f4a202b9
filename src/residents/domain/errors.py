"""Errors that are meant for a person: each names its cause and its remedy."""


class ResidentsError(Exception):
    """Residents could not do what was asked. Nothing was lost."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(("\n" if "\n" in cause else " ").join([cause, remedy]).strip())
        self.cause = cause
        self.remedy = remedy


class SetupError(ResidentsError):
    """The input, a setting or the machine is not fit for a run."""


class ModelError(ResidentsError):
    """A model could not be reached, or refused the request."""


class ModelDownError(ModelError):
    """It is unreachable, overloaded or out of quota, so another model could do what was asked."""


class ConflictError(ResidentsError):
    """The tree is not as expected, so nothing was written."""


class DeclinedError(ResidentsError):
    """The user has stopped the run before its work began."""


class BudgetSpentError(ResidentsError):
    """A cap was reached. The run ends with its best round."""


def refuse_newer(what: object, found: int, known: int) -> None:
    """For everything that is stored with the number of its format."""
    if found > known:
        raise SetupError(f"{what} is in format {found}; this version reads {known}.", "Upgrade Residents.")


def refuse_newer_record(what: object, record: object, known: int) -> None:
    """As `refuse_newer`, for parsed JSON or TOML that has not been validated yet."""
    match record:
        case {"format": int(found)}:
            refuse_newer(what, found, known)
        case _:
            pass
