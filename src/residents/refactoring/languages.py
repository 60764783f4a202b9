"""Which refactorer serves which file."""

from residents.refactoring.codebase import Codebase
from residents.refactoring.compiled.c import CRefactorer
from residents.refactoring.compiled.go import GoRefactorer
from residents.refactoring.compiled.java import JavaRefactorer
from residents.refactoring.compiled.rust import RustRefactorer
from residents.refactoring.javascript.refactorer import JavaScriptRefactorer
from residents.refactoring.python.refactorer import PythonRefactorer
from residents.refactoring.refactorer import Refactorer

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
