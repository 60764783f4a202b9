"""Which refactorer serves which file."""

from residents.refactor.codebase import Codebase
from residents.refactor.compiled.c import CRefactorer
from residents.refactor.compiled.go import GoRefactorer
from residents.refactor.compiled.java import JavaRefactorer
from residents.refactor.compiled.rust import RustRefactorer
from residents.refactor.javascript.refactorer import JavaScriptRefactorer
from residents.refactor.python.refactorer import PythonRefactorer
from residents.refactor.refactorer import Refactorer

_REFACTORERS = (
    PythonRefactorer,
    JavaScriptRefactorer,
    GoRefactorer,
    RustRefactorer,
    CRefactorer,
    JavaRefactorer,
    Refactorer,
)


def refactorers(codebase: Codebase) -> list[Refactorer]:
    return [kind(codebase) for kind in _REFACTORERS]


def refactorer_for(codebase: Codebase, path: str) -> Refactorer:
    return next((found for found in refactorers(codebase) if found.serves(path)), Refactorer(codebase))
