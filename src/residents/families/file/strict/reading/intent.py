"""What a task asks of which definition, read from its words and the index. A small model cannot plan that."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, lru_cache

from residents.domain.requests import code_names_in, paths_in, sentences_in
from residents.domain.wording import mentions
from residents.families.file.strict.reading.described import Descriptions, Place
from residents.families.file.strict.reading.mentions import Mentions
from residents.families.file.strict.reading.reshaping import Reshaping
from residents.index.index import Index
from residents.index.terms import parts_of
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of

SIGNATURE = re.compile(r"\b(?:param(?:eter)?s?|arg(?:ument)?s?|signature|keywords?|take an?|accepts?)\b", re.IGNORECASE)
_OUTGOING = re.compile(
    r"\b(?:instead of|rather than|in place of|[Rr]eplace|hard-?cod(?:ed?|ing)|no longer)\b"
    r"(.*?)(?:[,;:]|\.\s|\.$| with |$)"
)
_LITERAL = re.compile(r"""(?<![\w.])\d+(?:\.\d+)?(?!\w)|(?<!\w)"[^"\n]+"|(?<!\w)'[^'\n]+'(?!\w)""")
_NEXT_CLAUSE = re.compile(r"; |,? and (?=(?:make|have|let|update|change|adjust|adapt|swap) (?:\w+ ){0,2}(?:call|the ))")
_FAULT = re.compile(r"\b(?:bugs?|broken|crash\w*|wrong|incorrect\w*|fix|mend|fails?|failing)\b", re.IGNORECASE)
_COPIES = re.compile(r"\b(?:duplicat\w+|cop(?:y|ies|ied)|repeat\w*|the same (?:code|logic|way)|twice)\b", re.IGNORECASE)
_USES_IT = re.compile(r"\b(?:use|call|read|raise|take|respect|show)s?\b", re.IGNORECASE)


@lru_cache(maxsize=4)
def intent_of(text: str, index: Index) -> "Intent":
    return Intent(text, index)


class Intent:
    def __init__(self, text: str, index: Index) -> None:
        self.text, self.index = text, index
        self.clauses = [clause.strip() for sentence in sentences_in(text) for clause in _NEXT_CLAUSE.split(sentence)]
        self._said = Mentions(text, index)
        self.fresh = self._said.fresh
        self.reshaping = Reshaping(text, index, self._said)

    @property
    def is_about_a_fault(self) -> bool:
        return bool(_FAULT.search(self.text)) and not (SIGNATURE.search(self.text) or self.homes or self.fresh)

    @cached_property
    def homes(self) -> dict[str, list[str]]:
        """The new files, settings files and modules that the task names, with the new names that each must define."""
        found: dict[str, list[str]] = {}
        for name, path in self._said.files.items():
            clauses, is_new = [clause for clause in self.clauses if name in clause], path not in self.index.paths
            names = [new for new in self.fresh if any(_introduces(clause, new) for clause in clauses)]
            # A new file may define what others have too.
            names += re.findall(r"(\w+)\([\w, ]*\)", " ".join(clauses)) if is_new and not self.reshaping.moves else []
            taken = {*self.reshaping.renames.values(), *(new for each in found.values() for new in each)}
            names = [new for new in dict.fromkeys(names) if new not in taken and not path.endswith(f"/{new}.py")]
            if names or is_new or (paths_in(name) and not language_of(path)):
                found[path] = names
        return found

    @cached_property
    def configured(self) -> list[str]:
        """Values that go into a settings file or a constant, and so must not be written out anywhere else."""
        names = [new for path, news in self.homes.items() for new in news if new.isupper() or not language_of(path)]
        clauses = [clause for clause in self.clauses if any(_introduces(clause, name) for name in names)]
        return [value for value in _literals(" ".join(clauses)) if value not in self._said.names]

    @cached_property
    def subjects(self) -> list[Place]:
        """The definitions that it names, but not as something to use. For a class's arguments, its constructor."""
        others = self._said.helpers.union(*self.homes.values()) - set(map(last_part, self.reshaping.renames))
        named = [place for place in self._said.definitions if last_part(place[1]) not in others]
        owners = {(path, owner_of(name)) for path, name in named}
        is_made = SIGNATURE.search(self.text) is not None or "constructor" in self.text
        return [
            (path, f"{name}.__init__" if is_made and self.index.outline(path).find(f"{name}.__init__") else name)
            for path, name in named
            if (path, name) not in owners
        ]

    @cached_property
    def outgoing(self) -> list[str]:
        """Literals and names that something else replaces."""
        spans = " ".join(match[1] for clause in self.clauses for match in _OUTGOING.finditer(clause))
        changing = {last_part(name) for _, name in self.subjects}
        return [*(name for name in code_names_in(spans) if name not in changing), *_literals(spans)]

    @cached_property
    def anchors(self) -> list[str]:
        """What marks the code that the task describes and does not name."""
        if not self.homes and not self.outgoing and not (self.fresh and not self.subjects):
            return []
        keys = [name for name in code_names_in(self.text) if name not in (*self.fresh, *self._said.parameters)]
        keys = [name for name in keys if all(one.kind == "variable" for one in self.index.symbols(name))]
        return list(dict.fromkeys([*self.outgoing, *keys, *(() if self.subjects else _literals(self.text))]))

    @cached_property
    def copies(self) -> dict[Place, list[str]]:
        """Where the code stands that a new definition is to replace."""
        return self._descriptions.copies() if self.fresh and _COPIES.search(self.text) else {}

    @cached_property
    def sibling(self) -> Place | None:
        """For one more of a kind: the like definition in the same folder, whose file the task comes nearest to."""
        found = [
            (one.path, one.name)
            for home, names in self.homes.items()
            for name in names
            for one in self.index.symbols(name)
            if one.name == name and one.path.rpartition("/")[0] == home.rpartition("/")[0]
        ]
        words = set(re.findall(r"[a-z]+", self.text.lower()))
        return max(found, key=lambda place: len(words & set(re.findall(r"[a-z]+", place[0]))), default=None)

    def places(self) -> dict[str, list[str]]:
        """By file, the definitions to begin with."""
        moves = self.reshaping.moves
        found: dict[str, list[str]] = defaultdict(list, {path: [] for path in [*self.homes, *moves.values()]})
        for path, name in dict.fromkeys([*moves, *self.subjects, *self._described()]):
            found[path].append(name)
        return found | {path: [] for path in self._untold() if path not in found}

    def _untold(self) -> Iterator[str]:
        """Files that no notice would reach: the old home may hand a moved name on, and a member needs no import."""
        for place in self.reshaping.moves:
            yield from (lead.path for lead in self.index.users(*place) if lead.path.endswith(".py"))
        for old in map(last_part, self.reshaping.renames):
            owners = [parts_of(owner_of(name))[-1] for _, name in self.subjects if name.endswith(f".{old}")]
            for path in self._said.holders(old):
                if not self.index.symbols(old) or any(one in self.index.text(path).lower() for one in owners):
                    yield path

    def _described(self) -> list[Place]:
        if self.reshaping.is_all or not (self.homes or self.anchors):
            return []
        if self.subjects and not self.homes and not set(self.outgoing) & self._said.helpers:
            return []  # its users are told of a new signature or result
        if self.sibling:
            return self._descriptions.registries(self.sibling[0])
        found = list(self.copies) or self._descriptions.by_anchor()
        is_unused = not found and not self.subjects and bool(self.fresh) and bool(_USES_IT.search(self.text))
        return self._descriptions.by_words() if is_unused else found

    @cached_property
    def _descriptions(self) -> Descriptions:
        return Descriptions(self.text, self.index, self.anchors, self._said.helpers)


def _literals(text: str) -> list[str]:
    return [found.strip("\"'") for found in _LITERAL.findall(text) if found not in ("0", "1")]


def _introduces(clause: str, name: str) -> bool:
    """Not a parameter of what is introduced, nor of a function that is there."""
    outside_calls = re.sub(r"(?<=\w)\([^()]*\)", "", clause)
    is_parameter = re.search(rf"(?:parameter|argument)s?,? `?{name}\b|\b{name}\S* (?:parameter|argument)", clause)
    return mentions(outside_calls, name) and not is_parameter
