"""An episode as the description of a pull request, or as a comment on one."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from residents.domain.verdict import Expectation, Finding, Requirement
from residents.domain.wording import clip, counted, first_line
from residents.report import wording
from residents.report.episode import ChangedFile, Episode

# GitHub takes 65,536 characters. With these, the sections stay under that even if all of them are full.
_MOST_ROWS = 30
_LONGEST_SECTION = 3_000
_LONGEST_TEXT = 700
_LONGEST_CODE = 200


def markdown(episode: Episode) -> str:
    task, ending, whole = episode.task, episode.outcome, wording.title_of(episode)
    title, output = first_line(whole, 100), wording.last_output(episode)
    people = [f"{intervention.kind}: {_text(intervention.text)}" for intervention in episode.interventions]
    return _joined(
        f"## {_text(title)}",
        _block(whole) if title != whole else "",
        f"**{wording.headline(ending.outcome)[0]}.** {_text(ending.reason)}",
        f"Made by {_code(first_line(task.command))}." if task.command and task.text else "",
        _block(ending.answer or ending.question),
        _list("How the task was read", list(map(_text, task.spec.lines() if task.spec and task.text else ()))),
        *_results(episode),
        *_review_sections(episode),
        _list("Files", [_file(file) for file in episode.entropy.files if file.diff]),
        _section("The end of the command's output", _block(output)),
        _list("Where a person was needed", people),
        *_background_sections(episode),
        f"Residents run {_code(episode.manifest.run)}: {counted(ending.rounds, 'round')}, "
        + wording.duration(ending.seconds)
        + (f", {_text(str(ending.usage))}." if ending.usage.calls else "."),
    )


def comment(episode: Episode) -> str:
    """The verdict comes first, and what the pull request shows by itself is left out."""
    ending, faults = episode.outcome, (proof for proof in episode.verification.proofs if proof.kind != "evidence")
    failures = [f"{_code(proof.id)} {_code(first_line(proof.message))}".rstrip() for proof in faults]
    return _joined(
        f"## {wording.outcome_in_words(ending.outcome)}",
        _text(ending.reason),
        _block(ending.question),
        _list("What fails", failures),
        *_review_sections(episode),
        _section("What ran", "\n\n".join(filter(None, _results(episode)))),
        *_background_sections(episode),
        f"Residents run {_code(episode.manifest.run)}: {_code(ending.outcome or '')}, "
        f"{counted(len(episode.entropy.files), 'changed file')}, {wording.duration(ending.seconds)}.",
    )


def comment_on_error(reason: str) -> str:
    return _joined("## No verdict: the review could not run", _text(reason))


def _results(episode: Episode) -> list[str]:
    checks = [
        (_code(check), *(wording.tally(run) if run else "not run" for run in runs))
        for check, *runs in wording.before_and_after(episode)
    ]
    proofs = [(_code(proof.id), proof.before, proof.after, proof.kind) for proof in episode.verification.proofs]
    return [_table(("Check", "Before", "After"), checks), _table(("Result", "Before", "After", "Counts as"), proofs)]


def _review_sections(episode: Episode) -> list[str]:
    seen = episode.verification
    calls = [
        (_code(row.place), _code(row.input) + " ?" * (not row.is_sure), _code(row.before), _code(row.after))
        for row in seen.differences
    ]
    expectations = _truncated(map(_expectation, seen.expectations), "and {:,} more")
    return [
        _list("Requirements", list(map(_requirement, episode.task.requirements))),
        _list("Doubts", [_text(doubt) for doubt in seen.doubts if doubt not in episode.outcome.reason]),
        _section(wording.EXPECTATIONS, "\n\n".join(expectations)),
        _section(wording.DIFFERENCES, _table(("In", "Input", "Before", "After"), calls)),
        wording.unsure_note(seen.differences),
        _list(wording.UNTESTED, [f"{_code(f.path)}: {wording.line_ranges(f)}" for f in seen.untested]),
        _list("Audit", list(map(_finding, episode.entropy.findings))),
    ]


def _background_sections(episode: Episode) -> list[str]:
    return [
        _list(wording.OLD_FAILURES, list(map(_code, episode.verification.old_failures))),
        _list(wording.FLAKY, list(map(_code, episode.verification.flaky))),
        _list("Notes", list(map(_text, episode.outcome.notes))),
    ]


def _requirement(requirement: Requirement) -> str:
    text = " ".join(filter(None, [_text(requirement.text), requirement.about and f"({_code(requirement.about)})"]))
    if requirement.is_proven:
        return f"[x] {text}: proven by {_code(requirement.check)}"
    return f"[ ] {text}: **unproven.** {_text(requirement.remedy)}".rstrip()


def _expectation(expectation: Expectation) -> str:
    lines = [first_line(line, _LONGEST_CODE) for line in wording.expectation_lines(expectation)]
    return "\n\n".join(filter(None, [f"In {_code(expectation.test)}:", _block("\n".join(lines), "diff")]))


def _finding(finding: Finding) -> str:
    remedy = finding.remedy and f"({_code(finding.remedy)})"
    return " ".join(
        filter(None, [f"{finding.severity}:", _code(wording.place_of(finding)), _text(finding.text), remedy])
    )


def _file(file: ChangedFile) -> str:
    counts = f"+{file.added} -{file.removed}" if file.added or file.removed else ""
    return f"{_code(file.path)} ({', '.join(filter(None, [_text(wording.kind_of_change(file)), counts]))})"


def _text(text: str) -> str:
    """On one line, with markup escaped. U+2060 after @ or # stops GitHub from notifying a user or closing an issue."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$]|^[#+=-](?!\w)", r"\\\g<0>", " ".join(clip(text, _LONGEST_TEXT).split()))
    return re.sub(r"(?<=[@#])(?=\w)|(?<=:)(?=//)|(?<=www)(?=\.)", "\u2060", escaped)


def _code(text: str) -> str:
    """Inner spaces are kept, since they may be the only difference between two values."""
    text = " ".join(clip(text, _LONGEST_CODE).splitlines()).strip()
    ticks = _backticks_for(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else text and f"`{text}`"


def _block(text: str, language: str = "text") -> str:
    text = clip(text, _LONGEST_SECTION // 2 if "```" in text else _LONGEST_SECTION)
    ticks = _backticks_for(text, 3)
    return text and f"{ticks}{language}\n{text}\n{ticks}"


def _backticks_for(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in row)} |" for row in [heads, *rows]]
    return (
        "\n".join([lines[0], "| --- " * len(heads) + "|", *_truncated(lines[1:], "| and {:,} more |")]) if rows else ""
    )


def _list(title: str, items: Sequence[str]) -> str:
    return _section(title, "\n".join(f"- {item}" for item in _truncated(items, "and {:,} more")))


def _truncated(items: Iterable[str], more: str) -> list[str]:
    """As many whole items as fit in a section, then a line that says how many are left out."""
    every = list(items)
    count = max(1, sum(total <= _LONGEST_SECTION for total in accumulate(map(len, every[:_MOST_ROWS]))))
    return [*every[:count], *([more.format(len(every) - count)] if every[count:] else [])]


def _section(title: str, body: str) -> str:
    return body and f"### {title}\n\n{body}"


def _joined(*parts: str) -> str:
    return "\n\n".join(filter(None, parts)) + "\n"
