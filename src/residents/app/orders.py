"""Everything that a run starts from: new, following up, or resumed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from residents.app.history import History
from residents.app.project import Project
from residents.app.setting_sources import load_settings
from residents.app.settings import Settings
from residents.domain.addresses import MACHINE_SHELL, is_specialist
from residents.domain.errors import ResidentsError, SetupError
from residents.domain.model_stats import ModelStats
from residents.domain.requests import is_question
from residents.domain.task import BY_OTHERS, FIX_TEXT, Job, Task
from residents.domain.verdict import Finding, Outcome, Requirement
from residents.domain.wording import clip, listed
from residents.episode.events import Called, Judged, Operated, Planned, Recalled, Required, Started
from residents.episode.secrets import MASK
from residents.verify.demands import JOB_UNDONE
from residents.workspace.document import Document
from residents.workspace.draft import Draft
from residents.workspace.patch import readable_diff

MOST_TASK_CHARACTERS = 200_000
_EARLIER_CHARACTERS = 4_000


@dataclass(frozen=True)
class Order:
    run: str
    task: Task
    settings: Settings
    draft: Draft = field(default_factory=Draft)
    paid_for: tuple[Called, ...] = ()
    is_resumed: bool = False
    carried: Draft = field(default_factory=Draft)  # the unapplied change of the run that this one follows up
    recalled: Mapping[str, ModelStats] = field(default_factory=dict[str, ModelStats])  # as its first start found them
    stated: tuple[Requirement, ...] = ()  # the requirements that its draft was made for
    writes: tuple[Operated, ...] = ()  # through tools, before it was resumed
    undone: tuple[Finding, ...] = ()  # tools' jobs that going on from its draft will not take up again


def new_order(project: Project, job: Job, text: str, files: Sequence[str], flags: Mapping[str, Any]) -> Order:
    text = (
        FIX_TEXT
        if job == "fix"
        else ""
        if job in BY_OTHERS and not text
        else _checked_text(text, "question" if job == "ask" else "task")
    )
    settings = load_settings(project, flags)
    names = [
        _entry_or(project, name) if job == "ask" else name for name in ([files] if isinstance(files, str) else files)
    ]
    addresses = tuple(dict.fromkeys(_address(project, name) for name in names))
    job = "ask" if job == "run" and is_question(text) else job
    return Order(
        project.new_run(), Task(text, job, addresses, allow_test_changes=settings.allow_test_changes), settings
    )


def follow_up(project: Project, text: str, files: Sequence[str], flags: Mapping[str, Any]) -> Order:
    """A new run that knows the last one's task, plan and diff. A change that was not applied is carried along."""
    last = History.latest_change(project)
    order = new_order(project, "run", text, files, flags)
    settings = load_settings(project, flags, _lasting(last, "apply", "commit", "allow_test_changes", "yes"))
    draft = last.draft
    planned = [address for event in last.all(Planned) for address in event.plan.addresses]
    diffs = [(path, clip(readable_diff(draft.only([path])), _EARLIER_CHARACTERS)) for path in {*draft.paths, *planned}]
    earlier = clip(f"{last.started.task.earlier} {last.started.task.text}".strip(), _EARLIER_CHARACTERS)
    task = replace(order.task, earlier=earlier, earlier_diffs=tuple(sorted(diffs)))
    if project.journal.applied(last.run) or project.journal.was_undone(last.run):
        return replace(order, task=task, settings=settings)
    task = replace(task, hints=last.started.task.hints)
    carried = _still_usable(project, last)
    return replace(order, task=task, settings=settings, draft=carried, carried=carried)


def resumption(project: Project, name: str | None, hint: str | None, flags: Mapping[str, Any]) -> Order:
    last = History.of(project, name)
    if last.started.task.job in BY_OTHERS:
        raise SetupError(f"Run {last.run} was not the work of residents, so it cannot be resumed.", "Start it again.")
    if project.journal.applied(last.run):
        raise SetupError(f"Run {last.run} is applied already.", 'Follow it up with `residents run --continue "..."`.')
    settings = load_settings(project, flags, _lasting(last))
    hints = (*last.started.task.hints, *([] if hint is None else [_checked_text(hint, "hint")]))
    task = replace(last.started.task, hints=hints, allow_test_changes=settings.allow_test_changes)
    carried = Draft.load(last.all(Started)[0].draft, last.log.objects)
    recalled = {model: record for event in last.all(Recalled) for model, record in event.records.items()}
    stated = tuple(one for event in last.all(Required)[-1:] for one in event.requirements)
    writes = tuple(event for event in last.all(Operated) if event.is_write)
    if hint is None and not last.finished:
        # The same start and the same replies lead back to where it stopped, at no cost.
        calls = tuple(event for event in last.unfinished_events if isinstance(event, Called))
        calls = tuple(call for call in calls if call.request.address != MACHINE_SHELL)  # an effect is never replayed
        start = Draft.load(last.started.draft, last.log.objects)
        draft = start.reverted(project.tree.stale(start))
        return Order(
            last.run, task, settings, draft, calls, start != carried, carried, recalled, stated if draft else (), writes
        )
    calls = tuple(call for call in last.all(Called) if call.request.role == "activation")
    draft = _still_usable(project, last)
    findings = (finding for judged in last.all(Judged)[-1:] for finding in judged.verdict.findings)
    undone = tuple(finding for finding in findings if finding.rule == JOB_UNDONE and draft)
    return Order(
        last.run, task, settings, draft, calls, True, carried, recalled, stated if draft else (), writes, undone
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


def _entry_or(project: Project, name: str) -> str:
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


def _lasting(last: History, *dropped: str) -> dict[str, Any]:
    """A setting that held a secret was stored masked, so it must be given again."""
    stored = last.started.settings.items()
    return {name: value for name, value in stored if name not in dropped and not MASK.search(str(value))}


def _still_usable(project: Project, last: History) -> Draft:
    if last.finished and last.finished.verdict.outcome is Outcome.UNSAFE:
        return Draft()
    if stale := project.tree.stale(last.draft):
        project.notes.append(f"Starting again from your version of {listed(stale)}.")
    return last.draft.reverted(stale)
