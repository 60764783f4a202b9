"""What looks wrong only when a draft is set beside its results. The audit reads the draft alone."""

import re
from collections.abc import Iterator

from residents.domain.evidence import Evidence
from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Finding
from residents.domain.wording import mentions
from residents.syntax.interface import interface_changes
from residents.verify.compare import Comparison
from residents.workspace.document import text_of
from residents.workspace.draft import Draft

_DEAD_END = re.compile(r"^\s*(?:raise NotImplementedError|assert (?:False|0)\b|if (?:False|0):|pass$|\.\.\.$)", re.M)


def suspicions(spec: TaskSpec, draft: Draft, before: Evidence, after: Evidence, seen: Comparison) -> list[Finding]:
    return [*_early_exits(before, after), *_lost_code(spec, draft, seen)]


def _early_exits(before: Evidence, after: Evidence) -> Iterator[Finding]:
    for old, new in zip(before.runs, after.runs, strict=True):
        if old.complete and not new.complete and new.exit_code == 0:
            yield Finding("unsafe", "early-exit", "", f"`{new.command}` reported success before its tests had ended.")


def _lost_code(spec: TaskSpec, draft: Draft, seen: Comparison) -> Iterator[Finding]:
    """Code that is gone, or never reached, draws no complaints, and that fixes nothing."""
    quietened = {result.path for result in seen.fixed if result.kind == "diagnostic"}
    texts = {
        path: (text_of(path, change.before), text_of(path, change.after)) for path, change in draft.changes.items()
    }
    everything = "\n".join(new for _, new in texts.values())
    concerned = {*spec.subjects, *(subject for operation in spec.operations for subject in operation.subjects)}
    deleted = {split_place(step.subjects[0])[1] for step in spec.operations if step.verb == "delete"}  # headers too
    for path, (old, new) in texts.items():
        if path in draft.moves or is_test(path):
            continue
        severity = "suspect" if path in quietened or spec.kind == "checks" else "note"
        for change in interface_changes(path, old, new):
            name = change.name.rpartition(".")[2]
            places = {path, f"{path}::{change.name}", f"{path}::{change.name.partition('.')[0]}"}
            is_accounted_for = not places.isdisjoint(concerned) or change.name in deleted or mentions(everything, name)
            is_api = "(" in change.before and (path in quietened or not name.startswith("_"))
            if change.kind == "removed" and is_api and not is_accounted_for:
                yield Finding(
                    severity, "lost-code", path, f"{change.name} was removed, which the task did not ask for."
                )
        if path in quietened and len(_DEAD_END.findall(new)) > len(_DEAD_END.findall(old)):
            yield Finding(
                "suspect", "lost-code", path, "Code was emptied or cut off, and its diagnostics went with it."
            )
