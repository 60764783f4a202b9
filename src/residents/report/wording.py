"""How outcomes, counts and times read in a report."""

from residents.domain.addresses import COMMAND
from residents.domain.verdict import Outcome
from residents.report.episode import ChangedFile, Check, Episode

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
    return episode.task.text or episode.task.command or "Edits that were in the tree"


def tally(check: Check) -> str:
    counts = [f"{count:,} {status.replace('_', ' ')}" for status, count in sorted(check.counts.items())]
    ending = ["timed out"] if check.exit_code is None else [] if counts else [f"exit status {check.exit_code}"]
    return ", ".join([*counts, *ending])


def before_and_after(episode: Episode) -> list[tuple[str, Check | None, Check | None]]:
    staged = {(check.command, check.stage): check for check in episode.verification.checks}
    return [
        (command, staged.get((command, "before")), staged.get((command, "after"))) for command in episode.task.checks
    ]


def last_output(episode: Episode, lines: int = 20) -> str:
    """Of the command of `exec`."""
    said = [use.output for use in episode.tools if use.actor == COMMAND and use.kind == "command"]
    return "\n".join("".join(said).strip().split("\n")[-lines:])


def fate_of(file: ChangedFile) -> str:
    """What the counts of its lines do not tell."""
    if file.moved_from:
        return f"moved from {file.moved_from}"
    return (
        "new"
        if file.before is None
        else "deleted"
        if file.after is None
        else ""
        if file.added or file.removed
        else "changed"
    )


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{int(seconds // 60)} min {int(seconds % 60)} s"
