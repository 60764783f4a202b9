"""How outcomes, counts and times read in a report."""

from residents.domain.verdict import Outcome
from residents.report.episode import Check, Episode

_HEADLINES = {
    Outcome.VERIFIED: ("Verified", "good"),
    Outcome.ASSISTED: ("Verified, with a person's help", "good"),
    Outcome.UNVERIFIED: ("Not verified", "doubt"),
    Outcome.FAILED: ("Failed", "bad"),
    Outcome.UNSAFE: ("Unsafe", "bad"),
    Outcome.ANSWERED: ("Answered", "plain"),
    Outcome.NOTHING_TO_FIX: ("Nothing to fix", "plain"),
    Outcome.NO_CHANGE: ("No change", "plain"),
    None: ("No verdict", "doubt"),
}


def headline(outcome: Outcome | None) -> tuple[str, str]:
    """With its tone: good, bad, doubt or plain."""
    return _HEADLINES[outcome]


def title_of(episode: Episode) -> str:
    return episode.task.text or episode.task.command


def tally(check: Check) -> str:
    counts = [f"{count:,} {status.replace('_', ' ')}" for status, count in sorted(check.counts.items())]
    ending = ["timed out"] if check.exit_code is None else [] if counts else [f"exit status {check.exit_code}"]
    return ", ".join([*counts, *ending])


def before_and_after(episode: Episode) -> list[tuple[str, Check | None, Check | None]]:
    staged = {(check.command, check.stage): check for check in episode.verification.checks}
    return [(one, staged.get((one, "before")), staged.get((one, "after"))) for one in episode.task.checks]


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{int(seconds // 60)} min {int(seconds % 60)} s"
