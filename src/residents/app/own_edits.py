"""A verdict on edits that are in the tree already, whoever made them."""

from residents.app.judging import open_judging
from residents.app.orders import Order
from residents.app.project import Project
from residents.app.recording import on_the_record
from residents.checks.detect import detect_checks
from residents.domain.verdict import Outcome, Verdict
from residents.episode.events import Finished, Judged
from residents.verify.demands import Demands


async def judge_own_edits(project: Project, order: Order, base: str) -> None:
    """`base` is a commit or a checkpoint. The verdict goes into the run's log."""
    log, tree = project.log(order.run), project.tree
    with on_the_record(project, order, log):
        change, _ = project.checkpoints.changes_since(project.checkpoints.named_or_committed(base))
        verdict = Verdict(Outcome.NO_CHANGE, f"No file differs from {base}.")
        if change:
            tree.rewind(change)  # first, so that the edits cannot choose their own checks
            settings = order.settings.model_copy(update={"check": order.settings.check or tuple(detect_checks(tree))})
            async with open_judging(project, settings, log) as judging:
                verdict = await (await judging.verifier(order.task, tree, Demands())).judge(change)
        stored = change.store(log.objects)
        log.record(Judged(1, verdict, stored))
        log.record(Finished(verdict, stored, 1))
