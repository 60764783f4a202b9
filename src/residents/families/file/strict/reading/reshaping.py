"""The renames, moves and removals that a task asks for, in so many words or by what it mentions."""

import re
from functools import cached_property

from residents.domain.requests import asks_nothing_but, moves_in, paths_in, removals_in, renames_in
from residents.domain.wording import mentions
from residents.families.file.strict.reading.described import Place
from residents.families.file.strict.reading.mentions import Mentions
from residents.index.index import Index
from residents.syntax.outline import lines_of
from residents.syntax.symbols import last_part, owner_of

_NAMING = re.compile(r"\b(?:renam\w+|call it|called|name[ds]?|(?:should|would|ought to|to) be|becomes?)\b|->|=>", re.I)
_MOVING = re.compile(r"\b(?:move|extract|split|pull|relocate|belongs|lives?|own (?:file|module))\b", re.IGNORECASE)
_OTHER_WORK = re.compile(
    r"\b(?:add|create|introduce|support|define|put|write|implement|return|raise|accept|param\w*|arg(?:ument)?s?"
    r"|(?:do not|don't|never) (?:re)?(?:name|move))\b|\band (?:make|round|have|let|also)\b",
    re.IGNORECASE,
)


class Reshaping:
    def __init__(self, text: str, index: Index, said: Mentions) -> None:
        self._text, self._index, self._said = text, index, said

    @cached_property
    def renames(self) -> dict[str, str]:
        """Old names, as qualified as is known, to new ones. Parameters are no such names."""
        found = {old: last_part(new) for old, new in renames_in(self._text).items() if not paths_in(old)}
        found = {old: new for old, new in found.items() if last_part(old) not in self._said.parameters}
        return {old: new for old, new in found.items() if new.isidentifier()} or self._implied_renames

    @cached_property
    def moves(self) -> dict[Place, str]:
        """Top-level Python definitions that are to live in another file, with what they use of their own."""
        moves = {name: self._said.path(path) for name, path in moves_in(self._text).items()} or self._implied_moves
        found = {(path, name): moves[name] for path, name in self._said.definitions if moves.get(name, path) != path}
        for path, name in (waiting := list(found)):
            outline = self._index.outline(path)
            code = lines_of(self._index.text(path), outline.find(name)[-1])
            for one in outline.definitions:
                if "." not in one.name and mentions(code, one.name) and (path, one.name) not in found:
                    found[path, one.name] = found[path, name]
                    waiting.append((path, one.name))
        return {place: home for place, home in found.items() if place[0].endswith(".py") and home.endswith(".py")}

    @cached_property
    def removals(self) -> list[Place]:
        gone = set(removals_in(self._text)) - self._said.parameters
        return [place for place in self._said.definitions if place[1] in gone]

    @property
    def is_all(self) -> bool:
        """The task asks for nothing else."""
        files = [old for old in renames_in(self._text) if paths_in(old)]
        is_spelled = bool(self.renames or self.moves or self.removals or files) and asks_nothing_but(self._text)
        return is_spelled or bool(self._implied_renames or (self.moves and self._implied_moves))

    @cached_property
    def _implied_renames(self) -> dict[str, str]:
        """Each new name takes the place of the definition that stands last before it."""
        said = self._said
        if renames_in(self._text) or not _NAMING.search(self._text) or _OTHER_WORK.search(self._text):
            return {}
        owners = {owner_of(name) for _, name in said.definitions}
        olds = [name for _, name in said.definitions if name not in owners]
        found: dict[str, str] = {}
        for new in said.fresh:
            earlier = [old for old in olds if said.position(last_part(old)) < said.position(new)]
            found |= dict.fromkeys(earlier[-1:], new)
        return found if len(found) == len(said.fresh) == len(olds) and not self._new_files else {}

    @cached_property
    def _implied_moves(self) -> dict[str, str]:
        """It names definitions and one new file, and nothing else that is new."""
        said, homes = self._said, self._new_files
        is_plain = not set(said.fresh) - {home.rpartition("/")[2].partition(".")[0] for home in homes}
        is_moving = _MOVING.search(self._text) and not re.search(r"\b(?:calculation|logic|part|copy)\b", self._text)
        if len(homes) != 1 or not is_plain or not is_moving or _OTHER_WORK.search(self._text):
            return {}
        return {name: homes[0] for _, name in said.definitions if "." not in name}

    @property
    def _new_files(self) -> list[str]:
        return [path for path in self._said.files.values() if path not in self._index.paths]
