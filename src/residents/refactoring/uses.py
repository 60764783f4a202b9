"""Finding the uses of a definition."""

from residents.refactoring.codebase import Codebase
from residents.refactoring.cross_check import cross_checked
from residents.refactoring.languages import refactorer_for
from residents.refactoring.source import Use


def uses_by_file(codebase: Codebase, path: str, name: str, new: str = "") -> dict[str, list[Use]]:
    """With `new`, they are fit to take that name."""
    found: dict[str, list[Use]] = {}
    for use in cross_checked(codebase, path, name, refactorer_for(codebase, path).uses(path, name, new), new):
        found.setdefault(use.source.path, []).append(use)
    return found
