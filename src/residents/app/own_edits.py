"""A verdict on edits that are in the tree already, whoever made them."""

from residents.app.checks import open_checks
from residents.app.project import Project
from residents.app.recording import recorded_run
from residents.app.request import RunRequest
from residents.checks.detect import detect_checks
from residents.domain.effects import SideEffects
from residents.episode.events import Finished, Judged
from residents.verify.requirements import Requirements
from residents.verify.verdict import decide


async def judge_own_edits(project: Project, request: RunRequest, base: str) -> None:
    """`base` is a commit or a checkpoint. The verdict goes into the run's log."""
    log, tree = project.log(request.run), project.tree
    with recorded_run(project, request, log):
        change, _ = project.checkpoints.changes_since(project.checkpoints.named_or_committed(base))
        verdict = decide(no_change=f"No file differs from {base}.")
        if change:
            tree.rewind(change)  # first, so that the edits cannot choose their own checks
            settings = request.settings.model_copy(
                update={"check": request.settings.check or tuple(detect_checks(tree))}
            )
            async with open_checks(project, settings, request.task, log) as checks:
                verifier = await checks.verifier_without_model(SideEffects())
                verdict = await verifier.judge(change, Requirements(verifier.spec))
        stored = change.store(log.objects)
        log.record(Judged(1, verdict, stored))
        log.record(Finished(verdict, stored, 1))
