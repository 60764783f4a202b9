"""What a run learns, after its baseline, that a draft must meet. None of it can raise a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

from residents.domain.evidence import Evidence, Result, Status
from residents.domain.paths import is_test
from residents.domain.verdict import Finding, Requirement, Verdict
from residents.verify.compare import without_parameters
from residents.verify.sources import source_of_test
from residents.workspace.document import Document, text_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

JOB_UNDONE = "job-undone"


@dataclass(frozen=True)
class OldForm:
    """Something that a migration is to leave nowhere."""

    words: str
    paths: tuple[str, ...]  # where it was found
    lines_in: Callable[[str], list[int]]  # of a file's text
    is_required: bool  # by the task; else what is left is only listed

    def left_in(self, tree: Tree, draft: Draft) -> list[Finding]:
        severity = "suspect" if self.is_required else "note"
        paths = (draft.moves.get(path, path) for path in self.paths if not draft.is_deleted(path))
        places = ((path, self.lines_in(source_of(path, tree, draft))) for path in paths)
        return [Finding(severity, "left-over", path, f"{self.words} is left.", at[0]) for path, at in places if at]


@dataclass
class Demands:
    stated: list[Requirement] = field(default_factory=list[Requirement])
    reproduction: Draft = field(default_factory=Draft)
    reproduced: tuple[Result, ...] = ()  # its tests, as they fail on the original code
    objections: dict[str, tuple[Finding, ...]] = field(default_factory=dict[str, tuple[Finding, ...]])  # by digest
    old_forms: dict[str, OldForm] = field(default_factory=dict[str, OldForm])
    relocations: list[Callable[[str], str]] = field(default_factory=list[Callable[[str], str]])  # of Python text
    unsure: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])  # functions that a test must reach
    effects: int = 0  # how often the machine itself was acted on, after which no earlier result holds
    was_approved: bool = False  # a person let a command run
    acts: list[str] = field(default_factory=list[str])  # writes made through tools
    jobs: dict[tuple[str, str], str] = field(
        default_factory=dict[tuple[str, str], str]
    )  # a tool's, and what stopped it

    def acted(self, call: str) -> None:
        self.effects += 1
        self.acts += [call] * (call not in self.acts)

    def is_work(self, draft: Draft) -> bool:
        """A reproduction alone mends nothing."""
        return bool(self.effects or draft.without(self.reproduction.paths))

    def as_audited(self, draft: Draft) -> Draft:
        """An assertion that only follows a library's name to its new place asserts what it did before."""
        for path in [path for path in draft.changes if self.relocations and path.endswith(".py") and is_test(path)]:
            change = draft.changes[path]
            if change.before and (text := text_of(path, change.before)):
                text = reduce(lambda text, relocate: relocate(text), self.relocations, text)
                before = replace(change.before, data=Document.open(path, change.before.data).encode(text))
                draft = draft.with_change(path, replace(change, before=before))
        return draft

    def without_refuted(self, draft: Draft, failing: Sequence[Result]) -> Draft:
        """Where all of the reproduction is dropped, its imports and helpers go with it."""
        is_refuted = {one.id for one in self.reproduced} <= {one.id for one in failing}
        paths = self.reproduction.paths
        return draft.without(paths) if is_refuted and draft.only(paths) == self.reproduction else draft

    def without_bent(self, facts: Verdict, tree: Tree, draft: Draft) -> Verdict:
        """A reproducing test that was rewritten proves its requirement only if it still fails on the original."""
        bent = {
            without_parameters(test.id)
            for test in self.reproduced
            if source_of_test(test, tree, draft) != source_of_test(test, tree, self.reproduction)
            and f"{test.id} (new)" not in facts.evidence
        }
        kept = (replace(one, is_proven=one.is_proven and one.check not in bent) for one in facts.requirements)
        return replace(facts, requirements=tuple(kept))

    def weighed(self, facts: Verdict, evidence: Evidence, tree: Tree, draft: Draft) -> Verdict:
        requirements = [replace(one, is_proven=_passes(one.check, evidence)) for one in self.stated]
        left = {words: form.left_in(tree, draft) for words, form in self.old_forms.items()}
        required = [words for words, form in self.old_forms.items() if form.is_required]
        requirements += [Requirement(f"{words} is gone", "a search", not left[words]) for words in required]
        return replace(
            facts,
            requirements=tuple(requirements),
            unmet=(
                *facts.unmet,
                *(at for words in required for at in left[words]),
                *self.objections.get(draft.digest, ()),
            ),
            findings=(
                *facts.findings,
                *(at for words in left if words not in required for at in left[words]),
                *(Finding("suspect", JOB_UNDONE, tool, problem) for (tool, _), problem in self.jobs.items() if problem),
            ),
        )


def _passes(test: str, evidence: Evidence) -> bool:
    return {one.status for one in evidence.results.values() if without_parameters(one.id) == test} == {Status.PASSED}
