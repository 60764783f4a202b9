"""Which refactorer serves which file."""

from residents.refactor.codebase import Codebase
from residents.refactor.compiled.c import CRefactorer
from residents.refactor.compiled.go import GoRefactorer
from residents.refactor.compiled.java import JavaRefactorer
from residents.refactor.compiled.rust import RustRefactorer
from residents.refactor.javascript.refactorer import JavaScriptRefactorer
from residents.refactor.python.refactorer import PythonRefactorer
from residents.refactor.refactorer import Refactorer


class _OtherRefactorer(Refactorer):
    languages = ("c_sharp", "ruby", "php", "bash")

    def tidy_imports(self, *, is_rename: bool) -> None:
        """An import may be needed there although its name is not written."""


_REFACTORERS = (
    PythonRefactorer,
    JavaScriptRefactorer,
    GoRefactorer,
    RustRefactorer,
    CRefactorer,
    JavaRefactorer,
    _OtherRefactorer,
)


def refactorers(codebase: Codebase) -> list[Refactorer]:
    return [kind(codebase) for kind in _REFACTORERS]


def refactorer_for(codebase: Codebase, path: str) -> Refactorer:
    return next((found for found in refactorers(codebase) if found.serves(path)), Refactorer(codebase))
