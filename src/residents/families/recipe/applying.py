"""A recipe in one project: its operations that fit here, and the places that are then left for residents."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from posixpath import splitext

from residents.domain.operation import Operation, parse_operations, split_place
from residents.domain.paths import is_history, is_test
from residents.domain.plan import Assignment, OldForm, Plan
from residents.domain.spec import TaskSpec
from residents.domain.turn import Proposal
from residents.domain.verdict import Requirement
from residents.domain.wording import first_line
from residents.families.recipe.names import namesakes, with_imports
from residents.index.index import Index
from residents.library.ranking import Ranking
from residents.library.recipes import Example, Recipe
from residents.refactoring.engine import refactor
from residents.refactoring.errors import OperationError
from residents.refactoring.source import is_javascript
from residents.syntax.outline import outline_of
from residents.verify.leftovers import files_with, lines_with
from residents.workspace.document import Document, text_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of, with_proposal
from residents.workspace.tree import Tree

_EXAMPLES_SHOWN = 2


@dataclass(frozen=True)
class Application:
    recipe: Recipe
    tree: Tree
    index: Index

    @property
    def requirement(self) -> str:
        return f"It is changed as recipe:{self.recipe.name} says"

    def added_to(self, spec: TaskSpec, draft: Draft) -> TaskSpec:
        """A requirement for each place that the operations will leave. In tests, the search for old forms will do."""
        operations, draft = self.operated(draft, spec.kept)
        left = self.left_in(draft, spec.kept)
        places = [self._place(path, line, draft) for path in left if not is_test(path) for line in left[path]]
        places = places if places or operations else list(left)
        asked = (Requirement(self.requirement, about=place) for place in dict.fromkeys(places))
        return replace(
            spec,
            operations=tuple(dict.fromkeys([*operations, *spec.operations])),
            requirements=(*spec.requirements, *asked),
            recipes=(*spec.recipes, self.recipe.model_dump_json()),
        )

    def files_with_namesakes(self, draft: Draft) -> dict[str, list[str]]:
        """Those that the recipe must leave alone, each with the names that it defines itself."""
        paths = sorted(filter(self.is_for, self.operated(draft)[1].since(draft).paths))
        found = {path: namesakes(self.recipe, path, source_of(path, self.tree, draft)) for path in paths}
        return {path: names for path, names in found.items() if names}

    def operated(self, draft: Draft, kept: Sequence[str] = ()) -> tuple[list[Operation], Draft]:
        """Those of its operations that change something here, and what they come to."""
        start, made = draft, list[Operation]()
        for operation in parse_operations("\n".join(self.recipe.operations)):
            for attempt in dict.fromkeys([operation, _by_bare_names(operation)]):
                with suppress(OperationError):
                    done = refactor([attempt], self.tree, self.index, draft, kept)
                    if not all(map(self.is_for, done.draft.since(draft).paths)) and attempt.verb == "rewrite":
                        done = refactor([self._limited(attempt)], self.tree, self.index, draft, kept)
                    made += done.operations if done.draft != draft else ()
                    draft = done.draft
                    break
        return made, self.with_imports(start, draft)

    def with_imports(self, start: Draft, draft: Draft) -> Draft:
        """For the names that the operations have brought in."""
        for path in (path for path in draft.since(start).paths if self.recipe.imports and self.is_for(path)):
            if not (file := self.tree.current(path, draft)):
                continue
            text = text_of(path, file)
            edited = with_imports(self.recipe, path, source_of(path, self.tree, start), text)
            if edited != text:
                draft = with_proposal(self.tree, draft, path, Proposal(Document.open(path, file.data).encode(edited)))
        return draft

    def old_forms(self, draft: Draft) -> tuple[OldForm, ...]:
        """Those that stand here, each with its files."""
        forms = (OldForm(text, is_required=True, is_code=True) for text in self.recipe.old_forms)
        placed = (replace(form, paths=tuple(self._files_with(form, draft))) for form in forms)
        return tuple(form for form in placed if form.paths)

    def left_in(self, draft: Draft, kept: Sequence[str]) -> dict[str, list[int]]:
        """By file, the lines that have an old form."""
        paths = sorted({path for form in self.old_forms(draft) for path in form.paths} - {*kept})
        return {path: lines_left(self.recipe, path, source_of(path, self.tree, draft)) for path in paths}

    def plan(self, draft: Draft, kept: Sequence[str]) -> Plan:
        return Plan(tuple(self._assignment(path, lines, draft) for path, lines in self.left_in(draft, kept).items()))

    def _assignment(self, path: str, lines: Sequence[int], draft: Draft) -> Assignment:
        code, recipe = source_of(path, self.tree, draft).split("\n"), self.recipe
        nearest = nearest_examples(recipe.examples, " ".join(code[line - 1] for line in lines))
        objective = [
            recipe.instructions or first_line(recipe.description, 600),
            f"The old form is at line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}.",
            *map(_shown, nearest[:_EXAMPLES_SHOWN]),
        ]
        focus = dict.fromkeys(split_place(self._place(path, line, draft))[1] for line in lines)
        return Assignment(path, "\n".join(objective), tuple(filter(None, focus)), why=f"recipe:{recipe.name}")

    def _files_with(self, form: OldForm, draft: Draft) -> Iterator[str]:
        for path, code in files_with(form.text, self.tree, self.index, draft):
            if self.is_for(path) and not is_history(path) and lines_with(form, code, path):
                yield path

    def is_for(self, path: str) -> bool:
        suffixes = self.recipe.suffixes
        return path.endswith(suffixes) or (is_javascript(path) and any(is_javascript(f"a{end}") for end in suffixes))

    def _limited(self, operation: Operation) -> Operation:
        """A pattern may happen to match in another language."""
        return replace(operation, only=operation.only or f"*{self.recipe.suffixes[0]}")

    def _place(self, path: str, line: int, draft: Draft) -> str:
        found = outline_of(path, source_of(path, self.tree, draft)).at(line)
        return f"{path}::{found.name}" if found else ""


def applications(spec: TaskSpec, tree: Tree, index: Index) -> list[Application]:
    return [Application(Recipe.model_validate_json(stored), tree, index) for stored in spec.recipes]


def lines_left(recipe: Recipe, path: str, text: str) -> list[int]:
    return sorted({line for form in recipe.old_forms for line in lines_with(OldForm(form, is_code=True), text, path)})


def nearest_examples(examples: Sequence[Example], code: str) -> list[Example]:
    ranking = Ranking({number: example.before for number, example in enumerate(examples)})
    return [examples[number] for number in ranking.scores(code)]


def suffix_of(path: str) -> str:
    """Or its whole name, as for a Makefile."""
    return splitext(path)[1] or path.rpartition("/")[2]


def _by_bare_names(operation: Operation) -> Operation:
    """Another project may have the same definition in another file. Nothing is deleted on such a guess."""
    if not operation.keeps_behaviour:
        return operation
    return replace(operation, subjects=tuple(subject.rpartition("::")[2] for subject in operation.subjects))


def _shown(example: Example) -> str:
    return f"Elsewhere, this:\n{example.before}\nbecame:\n{example.after}"
