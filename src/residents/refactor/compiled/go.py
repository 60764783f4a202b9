"""Operations on Go."""

from collections.abc import Mapping
from posixpath import dirname

from residents.refactor.refactorer import Refactorer


class GoRefactorer(Refactorer):
    languages = ("go",)

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        if old not in moves or dirname(old) != dirname(new):
            super().follow_files(old, new, moves)
