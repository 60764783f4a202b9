"""An episode as the description of a pull request."""

import re
from collections.abc import Sequence

from residents.domain.wording import clip, counted, first_line
from residents.report.episode import ChangedFile, Episode
from residents.report.wording import before_and_after, duration, fate_of, headline, last_output, tally, title_of

_MOST_ROWS = 30
_LONGEST_TEXT = 4_000


def markdown(episode: Episode) -> str:
    task, ending, files = episode.task, episode.outcome, episode.entropy.files
    title = first_line(title_of(episode), 100)
    parts = [
        f"## {_text(title)}",
        _block(title_of(episode)) if title != title_of(episode) else "",
        f"**{headline(ending.outcome)[0]}.** {_text(ending.reason)}",
        f"Made by {_code(first_line(task.command))}." if task.command and task.text else "",
        _block(ending.answer or ending.question),
        _list("How the task was read", list(map(_text, task.spec.lines() if task.spec and task.text else ()))),
        _table(
            ("Check", "Before", "After"),
            [
                (_code(check), *(tally(run) if run else "not run" for run in runs))
                for check, *runs in before_and_after(episode)
            ],
        ),
        _table(
            ("Result", "Before", "After", "Counts as"),
            [(_code(proof.id), proof.before, proof.after, proof.kind) for proof in episode.verification.proofs],
        ),
        _list(
            "Requirements",
            [
                f"[{'x' if requirement.is_proven else ' '}] {_text(str(requirement))}"
                for requirement in task.requirements
            ],
        ),
        _list("Files", [_file(file) for file in files if file.diff]),
        _list(
            "Audit",
            [
                f"{finding.severity}: {_code(finding.path)} {_text(finding.text)}"
                for finding in episode.entropy.findings
            ],
        ),
        last_output(episode) and f"### The end of its output\n\n{_block(last_output(episode))}",
        _list(
            "A person's part",
            [f"{intervention.kind}: {_text(intervention.text)}" for intervention in episode.interventions],
        ),
        _list("Failing before too", list(map(_code, episode.verification.old_failures))),
        _list("Flaky", list(map(_code, episode.verification.flaky))),
        _list("Notes", list(map(_text, ending.notes))),
        f"Residents run {_code(episode.manifest.run)}: {counted(ending.rounds, 'round')}, {duration(ending.seconds)}"
        + (f", {_text(str(ending.usage))}." if ending.usage.calls else "."),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _file(file: ChangedFile) -> str:
    counts = f"+{file.added} -{file.removed}" if file.added or file.removed else ""
    return f"{_code(file.path)} ({', '.join(filter(None, [_text(fate_of(file)), counts]))})"


def _text(text: str) -> str:
    """On one line, with no markup. A joiner after @ or # keeps it from calling a person or closing an issue."""
    escaped = re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", " ".join(clip(text, _LONGEST_TEXT).split()))
    return re.sub(r"(?<=[@#])(?=\w)|(?<=:)(?=//)|(?<=www)(?=\.)", "\u2060", escaped)


def _code(text: str) -> str:
    text = " ".join(text.split())
    ticks = _longer_than_any_in(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else text and f"`{text}`"


def _block(text: str) -> str:
    ticks = _longer_than_any_in(text, 3)
    return text and f"{ticks}text\n{clip(text, _LONGEST_TEXT)}\n{ticks}"


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _table(heads: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    shown = [heads, ["---"] * len(heads), *rows[:_MOST_ROWS]]
    lines = [f"| {' | '.join(cell.replace('|', chr(92) + '|') for cell in row)} |" for row in shown]
    return "\n".join([*lines, *(f"| {more} |" for more in _more(rows))]) if rows else ""


def _list(title: str, items: Sequence[str]) -> str:
    return (
        "\n".join([f"### {title}\n", *(f"- {item}" for item in [*items[:_MOST_ROWS], *_more(items)])]) if items else ""
    )


def _more(items: Sequence[object]) -> list[str]:
    return [f"and {len(items) - _MOST_ROWS:,} more"] if len(items) > _MOST_ROWS else []
