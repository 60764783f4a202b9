"""Operations on Java."""

from collections.abc import Mapping
from posixpath import basename, dirname, join

from residents.refactor.refactorer import Refactorer


class JavaRefactorer(Refactorer):
    languages = ("java",)

    def file_after_rename(self, path: str, name: str, new: str) -> str:
        return join(dirname(path), f"{new}.java") if basename(path) == f"{name}.java" else path

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        if old not in moves or dirname(old) != dirname(new):
            super().follow_files(old, new, moves)
