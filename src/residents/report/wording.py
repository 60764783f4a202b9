"""The text of verdicts, counts and times, shared by the terminal, the HTML page and Markdown."""

from collections.abc import Sequence
from itertools import groupby

from residents.domain.addresses import COMMAND
from residents.domain.verdict import Difference, Expectation, Finding, Outcome, UntestedLines, Verdict
from residents.domain.wording import counted, listed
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
_MEANINGS = {
    Outcome.VERIFIED: "the checks were run with and without the change, and they prove it",
    Outcome.ASSISTED: "the checks were run with and without the change, and they prove it",
    Outcome.UNVERIFIED: "no check shows a fault in the change, but part of it is unproven",
    Outcome.FAILED: "something is broken, or not done",
    Outcome.UNSAFE: "the change weakens or gets round the checks, so their results do not count",
}
_MOST_LINES_OF_A_TEST = 6

# The titles of the sections that every view has.
EXPECTATIONS = "Tests that now expect something else"
DIFFERENCES = "Calls that come out differently"
UNTESTED = "Changed lines that no test ran"
OLD_FAILURES = "Already failing, and not part of this task"
FLAKY = "Flaky, so not counted"
WEIGHTY_SECTIONS = ("Requirements", "Doubts", EXPECTATIONS, "Audit")  # the terminal shows more items of these


def outcome_in_words(outcome: Outcome | None) -> str:
    """The outcome and what it means, for a reader who does not know Residents."""
    return ": ".join(filter(None, [headline(outcome)[0], outcome and _MEANINGS.get(outcome)]))


def verdict_in_words(verdict: Verdict, *, is_applied: bool = False) -> str:
    if verdict.outcome is not Outcome.UNVERIFIED:
        return f"{headline(verdict.outcome)[0]}: {verdict.reason}"
    return f"{'Applied, not' if is_applied else 'Not'} proven: {verdict.reason}"


def verdict_sections(verdict: Verdict) -> dict[str, Sequence[str]]:
    """The lists that are printed under the verdict, by title. Empty ones are left out."""
    changed = ("\n    ".join([test.test, *expectation_lines(test)]) for test in verdict.expectations)
    in_requirements = {text for asked in verdict.requirements for text in (asked.text, asked.check)}
    evidence = [line for line in verdict.evidence if line not in in_requirements]
    sections = {
        "Evidence": () if verdict.outcome is Outcome.ANSWERED else evidence,
        "Requirements": [f"{asked.about}: {asked}" if asked.about else str(asked) for asked in verdict.requirements],
        "Broken": [failure.headline for failure in verdict.regressions],
        "Still failing": [failure.headline for failure in verdict.failing],
        "Doubts": [doubt for doubt in verdict.doubts if doubt not in verdict.reason],
        EXPECTATIONS: list(changed),
        DIFFERENCES: list(map(_difference, verdict.differences)),
        UNTESTED: [f"{file.path}: {line_ranges(file)}" for file in verdict.untested],
        "Audit": list(map(_finding, (*verdict.findings, *verdict.unmet))),
        OLD_FAILURES: verdict.old_failures,
        FLAKY: verdict.flaky,
        "Notes": verdict.notes,
    }
    return {title: items for title, items in sections.items() if items}


def _difference(row: Difference) -> str:
    """The two values get a line each, since they are often too wide for columns."""
    return f"{row.input}{' ?' * (not row.is_sure)}  in {row.place}\n    before: {row.before}\n    after:  {row.after}"


def _finding(finding: Finding) -> str:
    words = [f"[{finding.severity}]", place_of(finding), finding.text, finding.remedy and f"({finding.remedy})"]
    return " ".join(filter(None, words))


def place_of(finding: Finding) -> str:
    return f"{finding.path}:{finding.line}" if finding.line else finding.path


def expectation_lines(expectation: Expectation) -> list[str]:
    """The lines that the test lost and gained, marked as in a diff."""
    lines: list[str] = []
    for sign, text in (("-", expectation.before), ("+", expectation.after)):
        own = [f"{sign} {line.strip()}" for line in text.split("\n") if line.strip()]
        more = len(own) - _MOST_LINES_OF_A_TEST
        lines += [*own[:_MOST_LINES_OF_A_TEST], *([f"{sign} ... {counted(more, 'more line')}"] if more > 0 else [])]
    return lines


def line_ranges(untested: UntestedLines) -> str:
    """Such as `3-5, 9`."""
    runs = groupby(enumerate(sorted(untested.lines)), lambda pair: pair[1] - pair[0])
    spans = ([line for _, line in run] for _, run in runs)
    return listed([f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans], 12)


def unsure_note(differences: Sequence[Difference]) -> str:
    return "" if all(row.is_sure for row in differences) else "? marks an unusual input, which may never occur."


def headline(outcome: Outcome | None) -> tuple[str, str]:
    """The outcome's name, and its CSS class: good, bad, doubt or plain."""
    return _HEADLINES[outcome]


def title_of(episode: Episode) -> str:
    return episode.task.text or episode.task.command or "Review of the changes in the tree"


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
    """The end of what the command of `residents exec` printed."""
    said = [use.output for use in episode.tools if use.actor == COMMAND and use.kind == "command"]
    return "\n".join("".join(said).strip().split("\n")[-lines:])


def kind_of_change(file: ChangedFile) -> str:
    """Whether the file was moved, created or deleted. Empty for an edit that its line counts describe."""
    if file.moved_from:
        return f"moved from {file.moved_from}"
    if file.before is None:
        return "new"
    if file.after is None:
        return "deleted"
    return "" if file.added or file.removed else "changed"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else f"{int(seconds // 60)} min {int(seconds % 60)} s"
