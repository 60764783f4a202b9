"""What planning and diagnosis share: the files that may need a resident, as a model sees them and as assignments."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

from residents.domain.addresses import DOCS, family_of, is_file
from residents.domain.causes import Cause, causes_of
from residents.domain.errors import ResidentsError
from residents.domain.evidence import Evidence, Result
from residents.domain.paths import is_test
from residents.domain.plan import Assignment
from residents.domain.wording import mentions
from residents.episode.events import Noted
from residents.families.context import RunContext
from residents.families.prompting import fenced
from residents.families.resident import Registry
from residents.families.view import Span, matching_lines, show_outline, show_regions
from residents.index.lead import Lead
from residents.index.suspects import suspects
from residents.syntax.outline import Definition, language_of, outline_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of

_MOST_CAUSES = 5
_SUSPECTS_A_ROUND = 5
_LEADS_WITH_CODE = 3
_OUTLINE, _FAR_OUTLINE = 600, 200  # characters, for those with code and for the rest
_SHOWN_WHOLE = 1_200  # characters: less than another call to read the file would cost
_MOST_FAILURES = 40


@dataclass(frozen=True)
class Shortlist:
    context: RunContext
    registry: Registry

    def describe(self, leads: Sequence[Lead], draft: Draft, room: int) -> str:
        """Each candidate's outline, or all of a short one; for the first few, their likeliest code too."""
        parts: list[str] = []
        for rank, lead in enumerate(leads):
            share = room // (len(leads) + 2 * min(len(leads), _LEADS_WITH_CODE))
            text = source_of(lead.path, self.context.tree, draft)
            file = self.context.tree.current(lead.path, draft)
            is_inert = file and text.startswith("#!") and not file.mode & 0o100
            heading = f"## {lead.path} ({lead.why}{'; not executable' if is_inert else ''})"
            if 0 < len(text) <= min(share, _SHOWN_WHOLE):
                parts.append(f"{heading}\n{fenced(text, language_of(lead.path))}")
                continue
            outline = outline_of(lead.path, text)
            names = sorted(lead.definitions, key=lambda name: f"{lead.path}::{name}" not in self.context.spec.subjects)
            likeliest = [definition for name in names[:3] for definition in outline.find(name)[-1:]]
            spans = [span for likely in likeliest for span in _without_long_docstring(likely)]
            if not outline.definitions:
                spans = [(line, line) for line in matching_lines(text, self.context.task.text)[:4]]
            wants_code = rank < _LEADS_WITH_CODE or not outline.definitions
            code = show_regions(lead.path, text, spans, min(2 * share, 3_000)) if wants_code else ""
            listing = show_outline(
                outline.definitions, min(share, _OUTLINE if wants_code else _FAR_OUTLINE), lead.definitions
            )
            parts.append("\n".join(filter(None, [heading, listing, code])))
        return "\n\n".join(parts)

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
            focus = dict.fromkeys([*named, *(known[address].definitions if address in known else ())])
            # What is listed after the shell or a tool may need its output. Documents are of use only beforehand.
            docs = [other for other in objectives if family_of(other) == DOCS and is_file(address)]
            after = tuple(dict.fromkeys([*filterfalse(is_file, assignments), *docs]))
            why = known[address].why if address in known else ""
            assignments[address] = Assignment(
                address, objective or self.context.task.text, tuple(focus), _for(address, failures), after, why
            )
        return tuple(assignments.values())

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


def _without_long_docstring(definition: Definition) -> list[Span]:
    """The body first, so that a long one is cut short and not left out. Of a class, only how it begins."""
    opening = definition.start, min(definition.header + 4, definition.end)
    return [opening] if definition.kind == "class" else [(definition.body, definition.end), opening]


def _for(address: str, failures: Sequence[Result]) -> tuple[Result, ...]:
    """The failures that pass through this file first. Another file's diagnostics only if it has none."""
    own = [
        failure
        for failure in failures
        if failure.path == address or any(frame.path == address for frame in failure.frames)
    ]
    others = [failure for failure in failures if failure not in own and (failure.kind != "diagnostic" or not own)]
    return (*own, *others)[:_MOST_FAILURES]
