"""Carrying a rename or a move into a file, with no model. In any doubt its resident is woken instead."""

import re
from dataclasses import dataclass

from residents.domain.turn import InterfaceChange, Message
from residents.domain.wording import mentions
from residents.families.file.relocation import relocated
from residents.families.file.strict.mechanics.moving import pointed_to
from residents.families.file.strict.mechanics.referents import Referent
from residents.families.file.strict.mechanics.renaming import with_definition_renamed, with_module_renamed
from residents.index.index import Index
from residents.syntax.borrowed import borrowings, parsed
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part, owner_of
from residents.verify.retirements import HISTORY, uses_of
from residents.workspace.document import text_of
from residents.workspace.draft import Draft


@dataclass(frozen=True)
class Following:
    notice: Message
    draft: Draft
    index: Index

    def applied_to(self, text: str) -> str | None:
        """None unless all of the notice is carried out, and nothing of the old form is left."""
        changes = self.notice.changes
        if HISTORY.search(self._path):
            return text
        if all(change.kind == "relocated" for change in changes):
            return self._relocated(text)
        ways = {"renamed": self._renamed, "moved": self._file_moved, "removed": self._definition_moved}
        for change in changes:
            if change.kind not in ways or (followed := ways[change.kind](text, change)) is None:
                return None
            text = followed
        return text

    @property
    def _path(self) -> str:
        return self.notice.recipient

    def _relocated(self, text: str) -> str | None:
        module = owner_of(self.notice.changes[0].name)
        homes = {last_part(change.name): owner_of(change.new_name) for change in self.notice.changes}
        text = relocated(text, module, homes)
        return None if any(one.name in homes for one in borrowings(parsed(text), module)) else text

    def _renamed(self, text: str, change: InterfaceChange) -> str | None:
        path, old, new = self._path, last_part(change.name), last_part(change.new_name)
        if not mentions(text, old):
            return text
        if not language_of(path) and len(self.index.symbols(old)) > 1:
            return None  # in prose and settings, nothing tells a namesake's from this one's
        if not owner_of(change.name) and (uses_of(path, text, new) or _is_also_a_key(path, text, old)):
            return None
        text = with_definition_renamed(text, Referent(self.notice.sender, change.name, path, self.index), new)
        return None if uses_of(path, text, old) or re.search(rf"""["']{re.escape(old)}["']""", text) else text

    def _file_moved(self, text: str, change: InterfaceChange) -> str | None:
        path, old, new = self._path, change.name, change.new_name
        if not self.notice.sender.endswith(".py") or ("." not in old and not path.endswith(".py")):
            return None
        old_file, new_file = (f"{name.replace('.', '/')}.py" for name in (old, new))
        text = re.sub(rf"(?<![\w.-]){re.escape(old_file)}\b", lambda _: new_file, text)
        text = with_module_renamed(path, text, old, new)
        rest, stem = text.replace(new_file, "").replace(new, ""), re.escape(last_part(old))
        return None if re.search(rf"[./]{stem}\b|\b{stem}\.\w|\b(?:from|import)\b.*\b{stem}\b", rest) else text

    def _definition_moved(self, text: str, change: InterfaceChange) -> str | None:
        source, name = self.notice.sender, change.name
        homes = [path for path in self.draft.changes if path.endswith(".py") and self._has_gained(path, name)]
        if len(homes) != 1 or "." in name or not source.endswith(".py") or self._path == homes[0]:
            return None
        old, new = (self.index.module_name(path) for path in (source, homes[0]))
        if self._path.endswith(".py"):
            text = pointed_to(self._path, text, source, name, homes[0], self.index)
        text = re.sub(rf"(?<![\w.]){re.escape(old)}(?=[.:]{name}\b)", new, text)
        imports = [one for one in outline_of(self._path, text).imports if last_part(one.module) == last_part(old)]
        is_left = any(each.name in (name, "*") for one in imports for each in one.names)
        return None if is_left or not mentions(text, last_part(new)) or f"{last_part(old)}.{name}" in text else text

    def _has_gained(self, path: str, name: str) -> bool:
        def defines(text: str) -> bool:
            return any(one.name == name for one in outline_of(path, text).definitions)

        change = self.draft.changes[path]
        could = change.after and re.search(
            rf"(?m)^(?:(?:async )?def |class )?{re.escape(name)}\b".encode(), change.after.data
        )
        return bool(could) and defines(text_of(path, change.after)) and not defines(text_of(path, change.before))


def _is_also_a_key(path: str, text: str, name: str) -> bool:
    """In JavaScript, `{ total }` names a property too."""
    if language_of(path) not in ("javascript", "typescript"):
        return False
    rest = re.sub(r"\b(?:import|export)\s[\w\s,]*\{[^{}]*\}|\{[^{}]*\}\s*=\s*(?:require|await import)\b", "", text)
    return re.search(rf"\{{(?:[^{{}}()]*,)?\s*{re.escape(name)}\s*[,}}]", rest) is not None
