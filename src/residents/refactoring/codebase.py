"""The files as an operation sees and changes them: the tree with a draft over it."""

from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Sequence
from contextlib import contextmanager
from functools import cached_property

from pathspec import GitIgnoreSpec

from residents.domain.operation import Operation, split_place
from residents.domain.paths import is_history
from residents.domain.turn import Proposal
from residents.domain.wording import listed, mentions
from residents.index.index import Index
from residents.refactoring.errors import OperationError
from residents.refactoring.servers.pool import LanguageServers
from residents.refactoring.source import Source, Splice
from residents.syntax.errors import syntax_error
from residents.syntax.languages.known import language_for
from residents.syntax.languages.language import Modules, ModulesFactory, NoModules
from residents.syntax.outline import Outline, outline_of
from residents.syntax.symbols import last_part
from residents.workspace.document import Document, EditError, NotTextError
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of, with_proposal
from residents.workspace.tree import Tree


class Codebase:
    """Reading always gives the files as they were when it was made. Changes gather in `draft`."""

    def __init__(
        self,
        tree: Tree,
        index: Index,
        draft: Draft,
        operation: Operation | None = None,
        kept: Sequence[str] = (),
        servers: LanguageServers | None = None,
    ) -> None:
        self.tree = tree
        self.index = index
        self.start = draft  # what reading sees
        self.draft = draft
        self.kept = tuple(kept)
        self.servers = servers
        self.doubts: dict[str, list[str]] = defaultdict(list)
        self._only, self._excluded = map(_globs, (operation.only, operation.excluded) if operation else ("", ""))
        self.arriving: Collection[str] = ()  # paths that files are about to move to
        self._texts: dict[str, str] = {}
        self._holders: dict[str, list[str]] = {}
        self._modules: dict[ModulesFactory, Modules] = {}

    def edited(self) -> "Codebase":
        """A codebase that reads what this one has written. The two share their doubts."""
        later = Codebase(self.tree, self.index, self.draft, kept=self.kept, servers=self.servers)
        later.doubts, later._only, later._excluded = self.doubts, self._only, self._excluded
        return later

    @contextmanager
    def step(self) -> Generator["Codebase"]:
        """For an operation of several parts, each of which reads what those before it wrote."""
        yield (later := self.edited())
        self.draft = later.draft

    @cached_property
    def paths(self) -> frozenset[str]:
        changes = self.start.changes
        return self.index.paths.difference(changes).union(path for path in changes if changes[path].after)

    def below(self, folder: str) -> list[str]:
        """The files of a folder, or the file itself."""
        return [folder] if folder in self.paths else sorted(p for p in self.paths if p.startswith(f"{folder}/"))

    def text(self, path: str) -> str:
        if path not in self._texts:
            self._texts[path] = source_of(path, self.tree, self.start) if path in self.paths else ""
        return self._texts[path]

    def source(self, path: str) -> Source:
        return Source(path, self.text(path))

    def outline(self, path: str) -> Outline:
        return outline_of(path, self.text(path))

    def is_changed(self, path: str) -> bool:
        """Whether the draft has changed the file, so that the index is out of date for it."""
        return path in self.start.changes

    def holding(self, word: str) -> list[str]:
        """The files that contain a word, except release notes."""
        if word not in self._holders:
            changed = [path for path in self.start.changes if mentions(self.text(path), word)]
            indexed = [path for path in self.index.mentions(word) if not self.is_changed(path)]
            self._holders[word] = sorted(path for path in [*changed, *indexed] if not is_history(path))
        return self._holders[word]

    def definitions(self, name: str) -> list[tuple[str, str]]:
        """The path and qualified name of each definition whose name is `name`, or ends with it."""
        found = {(symbol.path, symbol.name) for symbol in self.index.symbols(name) if not self.is_changed(symbol.path)}
        for path in self.start.changes:
            if mentions(self.text(path), last_part(name)):
                found |= {(path, d.name) for d in self.outline(path).definitions if f".{d.name}".endswith(f".{name}")}
        return sorted(found)

    def is_class(self, path: str, name: str) -> bool:
        return any(found.kind == "class" for found in self.outline(path).find(name))

    def origin_of(self, path: str) -> str:
        """The path that a file had before the draft moved it."""
        return next((old for old, new in self.draft.moves.items() if new == path), path)

    def modules(self, path: str) -> Modules:
        """The mapping between module names and files, for the language of this file."""
        language = language_for(path)
        factory = language.modules if language else NoModules
        if factory not in self._modules:
            known = self.index.graph.modules(path) if self.paths == self.index.paths else None
            self._modules[factory] = known or factory(self.paths, self.text)
        return self._modules[factory]

    def is_kept(self, path: str, name: str = "") -> bool:
        places = (split_place(place) for place in self.kept)
        return any(
            f"{path}/".startswith(f"{file.rstrip('/')}/") and (not part or f"{name}.".startswith(f"{part}."))
            for file, part in places
        )

    def has_files_in(self, globs: str) -> bool:
        chosen = _globs(globs)
        return chosen is not None and any(map(chosen.match_file, self.paths))

    def is_within_limits(self, path: str) -> bool:
        is_chosen = not self._only or self._only.match_file(path)
        return is_chosen and not (self._excluded and self._excluded.match_file(path))

    def may_edit(self, path: str) -> bool:
        return self.is_within_limits(path) and not self.is_kept(path)

    def is_kept_line(self, path: str, line: int) -> bool:
        names = [name for file, name in map(split_place, self.kept) if file == path and name]
        spans = (definition for name in names for definition in self.outline(path).find(name))
        return self.is_kept(path) or any(span.start <= line <= span.end for span in spans)

    def unkept(self, source: Source, splices: Iterable[Splice]) -> list[Splice]:
        if not self.kept:
            return list(splices)
        return [splice for splice in splices if not self.is_kept_line(source.path, source.line(splice.start))]

    def splice(self, source: Source, splices: Iterable[Splice]) -> None:
        self.write(source.path, source.spliced(self.unkept(source, splices)))

    def write(self, path: str, text: str) -> None:
        file = self.tree.current(path, self.draft)
        try:
            document = Document.open(path, file.data if file else b"")
            if not file or text != document.text:
                self.draft = with_proposal(self.tree, self.draft, path, Proposal(document.encode(text)))
        except (EditError, NotTextError) as error:
            raise OperationError(f"{path} cannot be edited. {error.cause}", error.remedy) from error

    def move(self, path: str, destination: str) -> None:
        file = self.tree.current(path, self.draft)
        self.draft = with_proposal(self.tree, self.draft, path, Proposal(file and file.data, destination))

    def remove(self, path: str) -> None:
        self.draft = with_proposal(self.tree, self.draft, path, Proposal(None))

    def doubt(self, path: str, question: str, lines: Iterable[int] = ()) -> None:
        """Records a question for the file's resident. `{lines}` in it is replaced by the line numbers."""
        lines = sorted(set(lines))
        open_lines = [line for line in lines if not self.is_kept_line(path, line)]
        if self.may_edit(path) and (open_lines or not lines):
            self.doubts[path].append(question.replace("{lines}", lines_named(open_lines)))

    def check_syntax(self) -> None:
        """Refuses the operation if its edits leave a file that no longer parses."""
        for path, change in self.draft.changes.items():
            if change.after and change != self.start.changes.get(path) and language_for(path):
                before = self.text(path if path in self.paths else change.moved_from)
                if error := syntax_error(path, before, source_of(path, self.tree, self.draft)):
                    raise OperationError(error, "Correct the operation, or make this change by hand.")


def lines_named(lines: Iterable[int]) -> str:
    numbers = sorted(set(lines))
    return f"line{'s' * (len(numbers) > 1)} {listed(map(str, numbers), 20)}"


def _globs(text: str) -> GitIgnoreSpec | None:
    try:
        return GitIgnoreSpec.from_lines(glob.removeprefix("./") for glob in text.split(",")) if text else None
    except ValueError as error:
        raise OperationError(f"{text} is not a glob.", "Write one such as tests/**.") from error
