"""What planning and diagnosis share: the files that may need a resident, as a model sees them and as assignments."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from residents.domain.addresses import DOCS, family_of, is_file
from residents.domain.causes import Cause, causes_of
from residents.domain.errors import ResidentsError
from residents.domain.evidence import Evidence, Result
from residents.domain.operation import split_place
from residents.domain.paths import is_history, is_test
from residents.domain.plan import Assignment
from residents.domain.wording import mentions
from residents.episode.events import Noted
from residents.families.advice import assignments_in, edits_in
from residents.families.context import RunContext
from residents.families.prompting import fenced
from residents.families.resident import Registry
from residents.families.view import show_file, show_outline, show_regions, spans_of, with_imports
from residents.index.lead import Lead
from residents.index.suspects import suspects
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part
from residents.verify.sources import source_of_place
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

_MOST_CAUSES = 5
_SUSPECTS_A_ROUND = 5
_LEADS_WITH_CODE = 3
# In characters. A file that is shown whole costs less than another call to read it.
_TINY, _SHOWN_WHOLE, _NAMED_WHOLE, _OUTLINE, _MOST_CODE = 400, 1_200, 4_000, 500, 4_000
_MOST_FAILURES = 40


@dataclass(frozen=True)
class Shortlist:
    context: RunContext
    registry: Registry

    def describe(self, leads: Sequence[Lead], draft: Draft, room: int, with_code: int = _LEADS_WITH_CODE) -> str:
        """The first few with their likeliest definitions, and the rest by name. A short file is shown whole."""
        share = room // max(min(len(leads), with_code) + len(leads) // 8, 1)
        parts = [self._described(lead, draft, share * (rank < with_code)) for rank, lead in enumerate(leads)]
        return "\n".join(parts)

    def _described(self, lead: Lead, draft: Draft, room: int) -> str:
        path, text = lead.path, source_of(lead.path, self.context.tree, draft)
        file, outline = self.context.tree.current(path, draft), outline_of(path, text)
        is_inert = file and text.startswith("#!") and not file.mode & 0o100
        heading = f"## {path} ({lead.why}{'; not executable' if is_inert else ''})"
        if 0 < len(text) <= (min(room, _NAMED_WHOLE if lead.named else _SHOWN_WHOLE) or _TINY) and not is_history(path):
            return f"{heading}\n{fenced(text, language_of(path))}"
        if not room or not text:
            return f"## {path} {', '.join(lead.definitions[:2])}".strip() if text else heading
        room = min(room, _MOST_CODE)
        if not outline.definitions:
            return f"{heading}\n{show_file(path, text, min(room, _SHOWN_WHOLE), (), (), self.context.task.text)}"
        names = sorted(lead.definitions, key=lambda name: f"{path}::{name}" not in self.context.spec.subjects)
        likeliest = [definition for name in names[:3] for definition in outline.find(name)[-1:]]
        spans = [span for likely in likeliest for span in spans_of(likely, text, room * 2 // 3)]
        code = show_regions(path, text, with_imports(path, text, spans), room)
        listing = show_outline(outline.definitions, _OUTLINE if code else room // 2, lead.definitions)
        return "\n".join(filter(None, [heading, listing, code]))

    def advised(
        self, reply: str, leads: Sequence[Lead], failures: Sequence[Result], draft: Draft
    ) -> tuple[Assignment, ...]:
        """What a model has assigned, with the edits that it has written itself."""
        objectives, edits = assignments_in(reply), edits_in(reply)
        is_written = {edits[name] for name in edits if objectives[name] == edits[name]}
        return tuple(
            replace(given, edit=given.objective) if given.objective in is_written and is_file(given.address) else given
            for given in self.assign(objectives, leads, failures, draft)
        )

    def usable(self, leads: Iterable[Lead], draft: Draft) -> list[Lead]:
        """Those that can have a resident, each once."""
        found: dict[str, Lead] = {}
        for lead in leads:
            if address := self.address(lead.path, draft):
                known = found.setdefault(address, replace(lead, path=address))
                definitions = tuple(dict.fromkeys([*known.definitions, *lead.definitions]))
                found[address] = replace(known, definitions=definitions, named=known.named or lead.named)
        return list(found.values())

    def assign(
        self, objectives: Mapping[str, str], leads: Sequence[Lead], failures: Sequence[Result], draft: Draft
    ) -> tuple[Assignment, ...]:
        known = {lead.path: lead for lead in leads}
        assignments: dict[str, Assignment] = {}
        for name, objective in objectives.items():
            if not (address := self.address(self.context.spec.final_place(name), draft)):
                self.context.log.record(Noted(f"{name} was named, but cannot have a resident."))
                continue
            defined = outline_of(address, source_of(address, self.context.tree, draft)).definitions
            named = [
                definition.name
                for definition in defined
                if objective != self.context.task.text and mentions(objective, definition.name)
            ]
            named.sort(key=objective.index)
            focus = dict.fromkeys([*named, *(known[address].definitions if address in known else ())])
            # What is listed after the shell or a tool may need its output. Documents are of use only beforehand.
            docs = [other for other in objectives if family_of(other) == DOCS and is_file(address)]
            after = tuple(dict.fromkeys([*filterfalse(is_file, assignments), *docs]))
            why = known[address].why if address in known else ""
            assignments[address] = Assignment(
                address, objective or self.context.task.text, tuple(focus), _failures_for(address, failures), after, why
            )
        return tuple(self._after_new_interfaces(given, assignments, draft) for given in assignments.values())

    def _after_new_interfaces(self, given: Assignment, plan: Mapping[str, Assignment], draft: Draft) -> Assignment:
        """Who is to use a definition that is yet to be written waits for it, and is then shown its real signature."""
        places = (place for place in self.context.spec.subjects if not source_of_place(place, self.context.tree, draft))
        homes = [
            path
            for path, name in map(split_place, places)
            if name and path in plan and path != given.address and mentions(given.objective, last_part(name))
        ]
        is_own = given.objective != self.context.task.text
        return replace(given, after=tuple(dict.fromkeys([*given.after, *homes]))) if is_own else given

    def spread(
        self, known: Sequence[Assignment], places: Sequence[tuple[str, str]], failures: Sequence[Result], draft: Draft
    ) -> tuple[Assignment, ...]:
        """Without advice, an attempt is often misplaced. So the likeliest definitions, by path and name, join in."""
        focus: dict[str, list[str]] = defaultdict(list)
        for path, name in [place for place in places if not is_test(place[0])][:_SUSPECTS_A_ROUND]:
            focus[path].append(name)
        plan: dict[str, Assignment] = {}
        for assignment in [*known, *self.assign(dict.fromkeys(focus, self.context.task.text), (), failures, draft)]:
            first = plan.setdefault(assignment.address, assignment)
            plan[first.address] = replace(first, focus=tuple(dict.fromkeys([*first.focus, *focus[first.address]])))
        return tuple(plan.values())

    def owners(self, failures: Sequence[Result], traced: Evidence, recent: Collection[str]) -> dict[Cause, Lead]:
        """Where failures have several causes, the likeliest source for each of the largest."""
        causes = causes_of([failure for failure in failures if failure.kind != "diagnostic"], traced)[:_MOST_CAUSES]
        ranked = ((cause, suspects(self.context.index, cause, traced, recent, 1)) for cause in causes if causes[1:])
        return {cause: lead for cause, leads in ranked for lead in leads if not is_test(lead.path)}

    def with_owners(
        self, plan: Sequence[Assignment], owners: Mapping[Cause, Lead], draft: Draft
    ) -> tuple[Assignment, ...]:
        """Each owner is shown its own cause, and not those that others have."""
        found = {assignment.address: assignment for assignment in plan}
        for path in dict.fromkeys(lead.path for lead in owners.values()):
            own = {cause: lead for cause, lead in owners.items() if lead.path == path}
            failures = [failure for cause in own for failure in cause]
            for assignment in self.assign(
                {path: self.context.task.text}, self.usable(own.values(), draft), failures, draft
            ):
                found[path] = replace(found.get(path, assignment), focus=assignment.focus, failures=assignment.failures)
        return tuple(found.values())

    def address(self, name: str, draft: Draft) -> str:
        """Empty for a name that can have no resident."""
        try:
            return self.registry.address(name, draft)
        except ResidentsError:
            return ""


def _failures_for(address: str, failures: Sequence[Result]) -> tuple[Result, ...]:
    """The failures that pass through this file first. Another file's diagnostics only if it has none."""
    own = [
        failure
        for failure in failures
        if failure.path == address or any(frame.path == address for frame in failure.frames)
    ]
    others = [failure for failure in failures if failure not in own and (failure.kind != "diagnostic" or not own)]
    return (*own, *others)[:_MOST_FAILURES]
