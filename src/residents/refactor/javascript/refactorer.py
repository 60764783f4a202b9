"""Operations on JavaScript and TypeScript."""

from collections.abc import Iterator, Mapping
from posixpath import basename

from residents.refactor.javascript.uses import respecified, uses_of, without_listed
from residents.refactor.prose import stem_of
from residents.refactor.refactorer import Refactorer, Span, invalid_name
from residents.refactor.source import Source, Splice, Use, parent_of
from residents.syntax.symbols import owner_of

_RESERVED = frozenset("delete export extends function import in let typeof var with yield".split())  # noqa: SIM905


class JavaScriptRefactorer(Refactorer):
    languages = ("javascript", "typescript")
    removes_listings = True

    def uses(self, path: str, name: str, new: str = "") -> list[Use]:
        return super().uses(path, name, new) if owner_of(name) else uses_of(self.codebase, path, name, new)

    def check_name(self, path: str, name: str, new: str) -> None:
        super().check_name(path, name, new.replace("$", "_"))
        if new in _RESERVED and not owner_of(name):
            raise invalid_name(new)

    def without(self, source: Source, listings: list[Use], spans: list[Span]) -> str:
        return source.spliced([*(source.cut(*span) for span in spans), *without_listed(source, listings)])

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        codebase, moved = self.codebase, [path for path in moves if not path.endswith((".py", ".pyi"))]
        users = {*codebase.holding(basename(old)), *codebase.holding(stem_of(old))} if moved else set[str]()
        users |= {user for path in moved for user in codebase.index.importers(path)}
        for path in sorted({*filter(codebase.may_edit, users & codebase.paths), *moved}):
            source = codebase.source(path)
            if not path.endswith(".py") and (splices := list(respecified(codebase, source, moves))):
                codebase.splice(source, splices)

    def _without_import(self, source: Source, use: Use) -> Iterator[Splice]:
        is_listed = parent_of(use.node).type == "import_specifier"
        return without_listed(source, [use]) if is_listed else super()._without_import(source, use)
