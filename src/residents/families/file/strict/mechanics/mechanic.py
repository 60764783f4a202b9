"""All of a file's part that needs no model: renames, moves, removals, constants, and calls that follow their callee."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from residents.domain.evidence import Result
from residents.domain.requests import renames_in
from residents.domain.turn import InterfaceChange
from residents.families.file.merge import merge_definitions
from residents.families.file.strict.code.loose_names import loose_names
from residents.families.file.strict.mechanics.calls import Calls
from residents.families.file.strict.mechanics.moving import pointed_to, taken_in, without
from residents.families.file.strict.mechanics.referents import Referent
from residents.families.file.strict.mechanics.renaming import (
    with_definition_renamed,
    with_key_renamed,
    with_module_renamed,
)
from residents.families.file.strict.reading.intent import Intent
from residents.index.index import Index
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part, owner_of
from residents.verify.retirements import KEEPS_OLD_NAME


@dataclass(frozen=True)
class Mechanic:
    path: str
    intent: Intent
    index: Index

    def carry_out(self, text: str) -> str:
        """What the task itself says."""
        path, intent = self.path, self.intent
        for old, new in intent.reshaping.renames.items():
            for home, name in [place for place in intent.subjects if last_part(place[1]) == last_part(old)]:
                text = self._renamed(text, home, name, new)
            if not self.index.symbols(last_part(old)):
                text = with_key_renamed(path, text, old, new)
        for old, new in re.findall(r"\b[Rr]eplace `(\w+)` (?:with|by) `(\w+)`", intent.text):
            text = (
                with_key_renamed(path, text, old, new)
                if new in intent.homes.get(path, ()) and not language_of(path)
                else text
            )
        for name in [name for home, name in intent.reshaping.removals if home == path]:
            text = without(path, text, name)
        return self._with_extracted(self._with_constants(self._with_moves(text))) if path.endswith(".py") else text

    def rename_where_failed(self, text: str, failures: Sequence[Result]) -> str:
        """A use that might have been a namesake's has shown that it is not."""
        lines = text.split("\n")
        for old, new in self.intent.reshaping.renames.items():
            gone = [one for one in failures if f"has no attribute '{last_part(old)}'" in one.message]
            for frame in {
                frame
                for one in gone
                for frame in one.frames[-1:]
                if frame.path == self.path and frame.line <= len(lines)
            }:
                lines[frame.line - 1] = re.sub(rf"\.{last_part(old)}\b", f".{new}", lines[frame.line - 1], count=1)
        return "\n".join(lines)

    def follow(self, text: str, sender: str, change: InterfaceChange) -> str:
        if change.kind == "moved":
            return with_module_renamed(self.path, text, change.name, change.new_name)
        if change.kind == "renamed":
            return with_definition_renamed(text, self._referent(sender, change.name), last_part(change.new_name))
        return self.calls(text, sender, change).followed() if self.path.endswith(".py") else text

    def calls(self, text: str, sender: str, change: InterfaceChange) -> Calls:
        return Calls(text, change, self._referent(sender, change.name), renames_in(self.intent.text))

    def _referent(self, home: str, name: str) -> Referent:
        return Referent(home, name, self.path, self.index)

    def _renamed(self, text: str, home: str, name: str, new: str) -> str:
        if self.path == home and outline_of(home, text).find(f"{owner_of(name)}.{new}".lstrip(".")):
            return text  # an earlier turn has done it, or the name is taken
        text = with_definition_renamed(text, self._referent(home, name), new)
        if self.path == home and home.endswith(".py") and KEEPS_OLD_NAME.search(self.intent.text):
            for one in outline_of(home, text).find(new)[-1:]:
                lines = text.split("\n")
                alias = ["", f"    {last_part(name)} = {new}"] if owner_of(name) else ["", "", f"{name} = {new}"]
                text = "\n".join([*lines[: one.end], *alias, *lines[one.end :]])
        return text

    def _with_moves(self, text: str) -> str:
        path, moves = self.path, self.intent.reshaping.moves
        for source in dict.fromkeys(source for (source, _), destination in moves.items() if destination == path):
            names = [name for (home, name), destination in moves.items() if (home, destination) == (source, path)]
            text = taken_in(path, text, source, names, self.index)
        for name in [name for source, name in moves if source == path]:
            text = without(path, text, name)
        for (source, name), destination in moves.items():
            text = text if destination == path else pointed_to(path, text, source, name, destination, self.index)
        return text

    def _with_extracted(self, text: str) -> str:
        """A copied expression of one variable becomes the function of one parameter that the task spells out."""
        lines = next(iter(self.intent.copies.values()), list[str]())
        for name in self.intent.homes.get(self.path, ()) if len(lines) == 1 else ():
            spelled = re.search(rf"\b{name}\((\w+)\)", self.intent.text)
            value = re.fullmatch(r"(?:return |[\w.]+ = )(.*)", lines[0])
            free = loose_names(self.path, value[1]) if value else set[str]()
            if spelled and value and len(free) == 1 and not outline_of(self.path, text).find(name):
                code = re.sub(rf"(?<![\w.])(?:self\.\w+|{free.pop()})\b", spelled[1], value[1])
                code = f"def {spelled[0]}:\n    return {code}\n"
                text = merge_definitions(self.path, text, code, {}) if text.strip() else code
        return text

    def _with_constants(self, text: str) -> str:
        for name in self.intent.homes.get(self.path, ()):
            spelled = re.search(rf"`({name} = [^`\n]+)`|\b({name} = -?\d+(?:\.\d+)?)(?!\w)", self.intent.text)
            if spelled and name.isupper() and not outline_of(self.path, text).find(name):
                line = f"{spelled[1] or spelled[2]}\n"
                text = merge_definitions(self.path, text, line, {}) if text.strip() else line
        return text
