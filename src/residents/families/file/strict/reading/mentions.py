"""What a task's words refer to: the definitions and files that exist, and the names that do not yet."""

import builtins
import re
from functools import cached_property

from residents.domain.paths import is_document, is_test
from residents.domain.requests import code_names_in, moves_in, paths_in, removals_in, renames_in
from residents.domain.wording import mentions
from residents.families.file.strict.reading.described import Place
from residents.index.facts import Symbol
from residents.index.index import Index
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of

_USED = r"\b(?:[Uu]s(?:e|es|ing)|[Cc]all(?:s|ing)?|via|with|through|subclass of|raises?|pass(?:es)?) (?:the |an? )?"
_REPLACED = r"\b(?:instead of|rather than|in place of|[Rr]eplace) (?:the |an? |calling )?"
_KINDS = "function|method|class|field|attribute|property|constant|helper"
_CAPITALS = re.compile(r"\b[A-Z]{3,}\b|(?<=[\w,] )[A-Z]\w{2,}\b|\b[A-Z]\w{2,}(?='s|\.\w)")  # not just a first word


class Mentions:
    def __init__(self, text: str, index: Index) -> None:
        self._text, self._index = text, index

    @cached_property
    def names(self) -> list[str]:
        """Words that are written as code, or that the project defines and the sentence treats as a name. In order."""
        text = self._text
        sections = re.findall(r"(?<![\w\]])\[([A-Za-z_]\w+)\]", text)
        plain = [*_CAPITALS.findall(text), *re.findall(r"\b[A-Z]\w*\.(\w+)", text), *self.going]
        plain += re.findall(rf"(\w+) (?:{_KINDS}|->|=>)(?!\w)", text) + re.findall(rf"\b(?:{_KINDS}) (\w+)", text)
        found = {*code_names_in(text), *sections, *(word for word in plain if self._symbols(word))}
        return sorted((name for name in found if mentions(text, name)), key=self.position)

    @cached_property
    def going(self) -> list[str]:
        """What the task, in so many words, renames, moves or removes."""
        text = self._text
        return [last_part(name) for name in [*renames_in(text), *removals_in(text), *moves_in(text)]]

    @cached_property
    def fresh(self) -> list[str]:
        """Names that no source has yet."""
        return [
            one for one in self.names if one.isidentifier() and not hasattr(builtins, one) and not self.holders(one)
        ]

    @cached_property
    def definitions(self) -> list[Place]:
        """Of namesakes, the one whose class or file is mentioned too. A field counts only if it is what changes."""
        found: list[Place] = []
        for name in self.names:
            symbols = self._symbols(name)
            told = [one for one in symbols if mentions(self._text, owner_of(one.name) or one.path.rpartition("/")[2])]
            is_meant = name in self.going or re.search(
                rf"\b{name}`? (?:field|attribute)|[A-Z]\w*\.{name}\b", self._text
            )
            chosen = told or (symbols if len(symbols) == 1 else [one for one in symbols if "." not in one.name])
            chosen = [one for one in chosen if is_meant or one.kind != "variable" or "." not in one.name]
            found += [(one.path, one.name) for one in chosen if told or len(chosen) == 1]
        return found

    @cached_property
    def parameters(self) -> set[str]:
        found = (one for path, name in self.definitions for one in self._index.outline(path).find(name))
        headers = (one.signature.partition("(")[2] for one in found if one.kind == "function")
        return {word for header in headers for word in re.findall(r"\w+", header)}

    @cached_property
    def helpers(self) -> set[str]:
        """Names that stand only as something to use, or to stop using. A call with a new keyword asks for that."""

        def is_only_used(name: str) -> bool:
            word = rf"`?(?:\w+\.)*(?<!\w){re.escape(name)}(?!\w)"
            keywords = re.findall(r"(\w+)=", " ".join(re.findall(rf"{word}\([^`]*\)", self._text)))
            uses = re.findall(f"(?:{_USED}|{_REPLACED}){word}", self._text)
            return len(uses) == len(re.findall(word, self._text)) and set(keywords) <= self.parameters

        return set(filter(is_only_used, self.names))

    @cached_property
    def files(self) -> dict[str, str]:
        """By what the task calls them: a path, a module's name, or "the settings" for the one file of that name."""
        text = self._text
        found = {name: self.path(name) for name in paths_in(text) if name not in renames_in(text).values()}
        for name in re.findall(r"\b(?:module|file),? (?:called|named) `?(\w+)(?![\w./]\w)", text):
            found[name] = self.path(f"{name}.py")
        for name in re.findall(r"\b(?:to|into|module) `?(\w+(?:\.\w+)+)(?![\w(/])", text):
            folder = name.rpartition(".")[0].replace(".", "/")
            known = [path for path in sorted(self._index.paths) if f"/{path}".endswith(f"/{folder}/__init__.py")]
            if known and name not in found:
                found[name] = known[0].replace("__init__", last_part(name))
        for phrase, word in re.findall(r"\b((?:to|in|into) (?:the |our )?(?:[A-Z]+ )?`?(\w+)(?![\w./]\w))", text):
            names = [path for path in self._index.paths if word.lower() in path.rpartition("/")[2].split(".")]
            if not found and len(names) == 1 and not is_test(names[0]) and not self._index.symbols(word):
                found[phrase] = names[0]
        return found

    def path(self, name: str) -> str:
        """A new source that is named without a folder goes beside the code that the task is about."""
        index = self._index
        known = [path for path in index.files_called(name.rpartition("/")[2]) if f"/{path}".endswith(f"/{name}")]
        if known or "/" in name or not language_of(name):
            return known[0] if len(known) == 1 else name
        near = [*(path for path, _ in self.definitions), *(match.path for match in index.search("file", self._text))]
        near = [path for path in near if language_of(path) == language_of(name) and not is_test(path)]
        return "".join(near[0].rpartition("/")[:2]) + name if near else name

    def holders(self, name: str) -> list[str]:
        return [path for path in self._index.mentions(name) if not is_test(path) and not is_document(path)]

    def position(self, name: str) -> int:
        found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self._text)
        return found.start() if found else len(self._text)

    def _symbols(self, name: str) -> list[Symbol]:
        return [one for one in self._index.symbols(name) if not is_test(one.path)]
