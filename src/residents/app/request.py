"""Everything that a run starts from: new, following up, or resumed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from residents.app.history.history import History
from residents.app.project import Project
from residents.app.settings import Settings
from residents.app.setup.setting_sources import load_settings
from residents.domain.addresses import HARNESS, MACHINE_SHELL, SHELL, is_file, is_specialist
from residents.domain.effects import JOB_UNDONE
from residents.domain.errors import ResidentsError, SetupError
from residents.domain.model_stats import ModelStats
from residents.domain.operation import Operation, check_operation_lines, parse_operations, split_place
from residents.domain.plan import Assignment
from residents.domain.spec import TaskSpec
from residents.domain.task import BY_OTHERS, FIX_TEXT, REVIEWS, Job, Task
from residents.domain.verdict import Finding, Outcome, Requirement
from residents.domain.wording import clip, first_line, listed
from residents.episode.events import (
    Acted,
    Called,
    Finished,
    Interpreted,
    Judged,
    Operated,
    Planned,
    Recalled,
    Required,
    Started,
)
from residents.episode.secrets import MASK
from residents.verify.verdict import GIVEN_UP
from residents.workspace.document import Document
from residents.workspace.draft import Draft
from residents.workspace.patch import readable_diff

MOST_TASK_CHARACTERS = 200_000
_EARLIER_CHARACTERS = 4_000
_MODEL_SETTINGS = ("model", "activation_model", "diagnosis_model", "escalate_to", "fallback_model", "base_url")


@dataclass(frozen=True)
class ResumeState:
    """What a resumed run takes from its own log. Empty for a new one."""

    calls: tuple[Called, ...] = ()  # replies that need not be paid for again
    models: Mapping[str, ModelStats] = field(default_factory=dict[str, ModelStats])  # as its first start found them
    writes: tuple[Operated, ...] = ()  # made through tools
    continues_draft: bool = False
    has_new_hint: bool = False
    # The rest is known of the draft that it continues.
    spec: TaskSpec | None = None
    stated: tuple[Requirement, ...] = ()
    edited: frozenset[str] = frozenset()  # by residents
    undone: tuple[Finding, ...] = ()  # tools' jobs that it will not take up again

    @property
    def operations(self) -> tuple[Operation, ...]:
        """Those that are made already."""
        return self.spec.operations if self.spec else ()


@dataclass(frozen=True)
class RunRequest:
    run: str
    task: Task
    settings: Settings
    draft: Draft = field(default_factory=Draft)  # where it starts
    carried: Draft = field(default_factory=Draft)  # the unapplied change of the run that this one follows up
    unproven: tuple[Requirement, ...] = ()  # what that change was for, and did not prove
    resume: ResumeState = field(default_factory=ResumeState)
    guesses: tuple[str, ...] = ()  # the functions in `draft` that a small model wrote, and nothing has proven
    comments: tuple[Assignment, ...] = ()  # the user's, on parts of the change; they take the place of a plan
    judges_only: bool = False  # the user has chosen `draft`, so no resident edits it

    def without_withdrawn_operations(self, spec: TaskSpec) -> "RunRequest":
        """If a hint has taken back an operation that the draft holds, the run starts again without that draft."""
        if set(self.resume.operations) <= set(spec.operations):
            return self
        return replace(self, draft=self.carried, resume=ResumeState(writes=self.resume.writes))


def new_request(project: Project, job: Job, text: str, files: Sequence[str], flags: Mapping[str, Any]) -> RunRequest:
    text = (
        FIX_TEXT
        if job == "fix"
        else ""
        if job in BY_OTHERS and not text
        else _checked_text(text, "question" if job == "ask" else "task")
    )
    settings = load_settings(project, flags)
    names = [
        _entry_or_name(project, name) if job == "ask" else name
        for name in ([files] if isinstance(files, str) else files)
    ]
    addresses = tuple(dict.fromkeys(_address(project, name) for name in names))
    if job == "ask" and (
        missing := [path for path in addresses if is_file(path) and path != SHELL and not project.tree.read(path)]
    ):
        raise SetupError(f"There is no file {missing[0]} to ask.", "Name an existing file, or none.")
    return RunRequest(
        project.new_run(), Task(text, job, addresses, allow_test_changes=settings.allow_test_changes), settings
    )


def refactoring_request(project: Project, operations: Sequence[str], flags: Mapping[str, Any]) -> RunRequest:
    """The words of one operation may come apart, as a shell gives them. Only the flag `model` brings a model."""
    lines, words = "\n".join(operations), " ".join(operations)
    is_one = not parse_operations(lines) and not parse_operations("".join(operations[:1]))
    text = _checked_text(words if is_one else lines, "operation")
    check_operation_lines(text)
    request = new_request(project, "run", text, (), flags)
    task = replace(request.task, is_refactoring=True, has_model=bool(flags.get("model")))
    return replace(request, task=task, settings=_without_unused_models(task, request.settings))


def _without_unused_models(task: Task, settings: Settings) -> Settings:
    """A model that is not to be opened needs no key."""
    return settings if task.has_model else settings.model_copy(update=dict.fromkeys(_MODEL_SETTINGS))


def follow_up(project: Project, text: str, files: Sequence[str], flags: Mapping[str, Any]) -> RunRequest:
    """A new run that knows the last one's task, plan and diff. A change that was not applied is carried along."""
    last = History.latest_change(project)
    if last.started.task.job in REVIEWS:
        raise SetupError(f"Run {last.run} was a review, so there is nothing to follow up.", "Leave out --continue.")
    request = new_request(project, "run", text, files, flags)
    settings = load_settings(
        project, flags, lasting_settings(last, "apply", "commit", "allow_test_changes", "allow", "yes")
    )
    earlier = clip(f"{last.started.task.earlier} {last.started.task.text}".strip(), _EARLIER_CHARACTERS)
    task = replace(request.task, earlier=earlier, earlier_diffs=diffs_of(last))
    if project.journal.applied(last.run) or project.journal.was_undone(last.run):
        return replace(request, task=task, settings=settings)
    task = replace(task, hints=last.started.task.hints)
    carried = _still_usable(project, last)
    return replace(
        request,
        task=task,
        settings=settings,
        draft=carried,
        carried=carried,
        unproven=_unproven(last) if carried else (),
        guesses=_guesses_in(carried, last),
    )


def diffs_of(run: History) -> tuple[tuple[str, str], ...]:
    """Each file that it was about, with what it did there."""
    draft, planned = run.draft, [address for event in run.all(Planned) for address in event.plan.addresses]
    paths = sorted({*draft.paths, *planned})
    return tuple((path, clip(readable_diff(draft.only([path])), _EARLIER_CHARACTERS)) for path in paths)


def resumption(
    project: Project, name: str | None, hint: str | None, flags: Mapping[str, Any], chosen: Draft | None = None
) -> RunRequest:
    """`chosen` is the part of the run's change that the user wants to go on from."""
    last = History.of(project, name)
    if last.started.task.job in BY_OTHERS:
        raise SetupError(f"Run {last.run} was not the work of residents, so it cannot be resumed.", "Start it again.")
    if project.journal.applied(last.run):
        raise SetupError(f"Run {last.run} is applied already.", 'Follow it up with `residents run --continue "..."`.')
    settings = load_settings(project, flags, lasting_settings(last))
    has_model = last.started.task.has_model or bool(flags.get("model"))
    task = replace(last.started.task, allow_test_changes=settings.allow_test_changes, has_model=has_model)
    if hint is not None:
        hint, question = _checked_text(hint, "hint"), last.finished.question if last.finished else ""
        answered = [(hint, question)] if question else []
        task = replace(task, hints=(*task.hints, hint), questions=(*task.questions, *answered))
    carried = Draft.load(last.all(Started)[0].draft, last.log.objects)
    if hint is None and not last.finished:
        # The same start and the same replies lead back to where it stopped, at no cost.
        calls = tuple(event for event in last.unfinished_events if isinstance(event, Called))
        calls = tuple(call for call in calls if call.request.address != MACHINE_SHELL)  # an effect is never replayed
        start = Draft.load(last.started.draft, last.log.objects)
        draft, continues = start.reverted(project.tree.stale(start)), start != carried
    else:
        calls = tuple(call for call in last.all(Called) if call.request.role in ("task", "activation"))
        # A small model's guess may well pass the checks, so it is not built on.
        continues = not (last.finished and any(finding.rule == GIVEN_UP for finding in last.finished.verdict.unmet))
        draft = _still_usable(project, last) if continues else carried.reverted(project.tree.stale(carried))
    if chosen is not None:
        draft, continues = chosen, True
    resume = ResumeState(
        calls,
        {model: record for event in last.all(Recalled) for model, record in event.records.items()},
        tuple(event for event in last.all(Operated) if event.is_write),
        continues,
        has_new_hint=hint is not None,
    )
    if chosen is not None or (draft and continues and draft != carried):
        findings = (finding for judged in last.all(Judged)[-1:] for finding in judged.verdict.findings)
        resume = replace(
            resume,
            spec=next((event.spec for event in reversed(last.all(Interpreted)) if not event.spec.question), None),
            stated=tuple(stated for event in last.all(Required)[-1:] for stated in event.requirements),
            edited=frozenset(
                change.path for act in last.all(Acted) if act.address != HARNESS for change in act.changes
            ),
            undone=tuple(finding for finding in findings if finding.rule == JOB_UNDONE),
        )
    guesses = _guesses_in(draft, last)
    return RunRequest(
        last.run, task, _without_unused_models(task, settings), draft, carried, resume=resume, guesses=guesses
    )


def task_from_bytes(data: bytes) -> str:
    try:
        return Document.open("task", data).text
    except ResidentsError as error:
        raise SetupError("The task is not text, or is far too long.", "Say in words what should change.") from error


def _checked_text(text: str, what: str = "task") -> str:
    text = text.encode(errors="replace").decode().replace("\r\n", "\n").strip("\ufeff \t\n")
    if not text:
        raise SetupError(f"The {what} is empty.", "Say in words what you want.")
    if len(text) > MOST_TASK_CHARACTERS:
        cause = f"The {what} has {len(text):,} characters, and the limit is {MOST_TASK_CHARACTERS:,}."
        raise SetupError(cause, "Keep the part that matters; a long log can go in a file that the task names.")
    return text


def _entry_or_name(project: Project, name: str) -> str:
    """A bare name is that of an entry, where no file has it."""
    entries = [entry.address for entry in project.library.entries.values() if entry.name == name]
    return entries[0] if len(entries) == 1 and not (project.tree.root / name).is_file() else name


def _address(project: Project, name: str) -> str:
    if is_specialist(str(name)) and not project.tree.read(name):
        return project.library.usable(name).address
    try:
        path = project.tree.address(str(name))
        file = project.tree.read(path)
        Document.open(path, file.data if file else b"")
    except ResidentsError as error:
        raise SetupError(error.cause, error.remedy or "Name a text file of the project.") from error
    return path


def lasting_settings(last: History, *dropped: str) -> dict[str, Any]:
    """A setting that held a secret was stored masked, so it must be given again."""
    stored = last.started.settings.items()
    return {name: value for name, value in stored if name not in dropped and not MASK.search(str(value))}


def _unproven(last: History) -> tuple[Requirement, ...]:
    if not last.spec or not last.finished or last.finished.verdict.outcome.is_verified:
        return ()
    verdict = last.finished.verdict
    if last.spec.is_assumed:
        return (Requirement(first_line(last.started.task.text, 300)),) if verdict.outcome.is_applicable else ()
    proven = {asked.text for asked in verdict.requirements if asked.is_proven}
    return tuple(asked for asked in last.spec.requirements if first_line(asked.text, 300) not in proven)


def _guesses_in(draft: Draft, last: History) -> tuple[str, ...]:
    places = (place for finished in last.all(Finished)[-1:] for place in finished.verdict.guesses)
    return tuple(place for place in places if split_place(place)[0] in draft.changes)


def _still_usable(project: Project, last: History) -> Draft:
    if last.finished and last.finished.verdict.outcome is Outcome.UNSAFE:
        return Draft()
    if stale := project.tree.stale(last.draft):
        project.notes.append(f"Starting again from your version of {listed(stale)}.")
    return last.draft.reverted(stale)
