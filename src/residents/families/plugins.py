"""The families of the library. Each is imported only when one of its residents is needed."""

from importlib import import_module
from importlib.metadata import entry_points
from pkgutil import iter_modules
from typing import cast

from residents import families
from residents.domain.addresses import SHELL
from residents.families.specialist import LibraryFamily, UnreachableError

GROUP = "residents.families"
_PACKAGES = (
    import_module(f"{families.__name__}.{module.name}") for module in iter_modules(families.__path__) if module.ispkg
)
_OWN: dict[str, tuple[str, ...]] = {
    package.__name__.rpartition(".")[2]: package.KINDS for package in _PACKAGES if "KINDS" in vars(package)
}


def families_by_kind() -> dict[str, str]:
    """A plugin's family has one kind, with the same name."""
    added = {point.name: point.name for point in entry_points(group=GROUP) if point.name not in (*_OWN, SHELL)}
    return added | {kind: family for family, kinds in _OWN.items() for kind in kinds}


def family_called(name: str) -> LibraryFamily:
    if name in _OWN:
        return cast("LibraryFamily", import_module(f"residents.families.{name}.family"))
    for point in entry_points(group=GROUP, name=name):
        try:
            return point.load()
        except Exception as error:
            cause = f"The family {name} cannot be loaded from {point.value}: {error!r}."
            raise UnreachableError(cause, "Reinstall or upgrade its package.") from error
    raise UnreachableError(f"No installed package provides the family {name}.", "Install it beside Residents.")
