"""pytest and unittest, as the probes saw them from inside."""

import ast
import json
import re
import warnings
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import resources
from pathlib import Path

from pydantic import TypeAdapter

from residents.checks import probes
from residents.checks.job import CheckJob, ReaderOutput, records_in
from residents.checks.probes.watcher import RECORDING, UNSEEN, owners
from residents.checks.subprojects import importable
from residents.checks.testcase import result_for
from residents.domain.evidence import Frame, Observations, Result, Status
from residents.sandbox.command import Completed
from residents.syntax.pieces import excerpt

_INSTALLATION = {
    "residents_probes-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: residents-probes\nVersion: 1\n",
    "residents_probes-1.dist-info/entry_points.txt": "[pytest11]\nresidents = residents_probes.pytest_probe\n",
}
_PYTHONPATH_ASSIGNMENT = re.compile(
    r"""((?:^|[;&|({\n]|\s-\w*c\s+['"]|\b(?:export|env|then|do|else|time|make)(?:\s+-\w+|\s+test\w*)*\s)"""
    r"""\s*(?:\w+=\S*\s+)*?PYTHONPATH=)(?=(\S?))"""
)


@dataclass(frozen=True)
class ProbeRecord:
    """One line that a probe wrote."""

    event: str
    id: str = ""
    ids: tuple[str, ...] = ()
    status: Status = Status.NOT_RUN
    message: str = ""
    frames: tuple[tuple[str, int, str], ...] = ()
    reached: tuple[str, ...] = ()


@dataclass
class RecordGroup:
    """All that was recorded of one test or file."""

    outcomes: list[ProbeRecord] = field(default_factory=list[ProbeRecord])
    reached: set[str] = field(default_factory=set[str])
    running: bool = False


_RECORD = TypeAdapter(ProbeRecord)


def install_probes(folder: Path) -> None:
    """Into `folder/python`, as the package `residents_probes`."""
    files = dict(_INSTALLATION)
    for source in resources.files(probes).iterdir():
        if source.name.endswith(".py"):
            package = "" if source.name == "sitecustomize.py" else "residents_probes/"
            files[package + source.name] = source.read_text(encoding="utf-8")
    for name, text in files.items():
        file = folder / "python" / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")


def prepare(job: CheckJob) -> None:
    install_probes(job.folder)
    if watched := _watched(job):
        (job.folder / "watch.json").write_text(json.dumps({"root": job.sources.root, "files": watched}))
        (job.folder / RECORDING).touch()
        for number, (_, lines, _) in enumerate(watched):
            (job.folder / f"{number}.marks").write_bytes(bytes(max(lines, default=0) + 1))
    # A conftest.py or __init__.py that did not load stands for its whole folder.
    only = sorted(re.sub(r"(^|/)(conftest|__init__)\.py$", "", wanted) for wanted in job.only)
    settings = {
        "root": job.sources.root,
        "only": [] if "" in only else only,
        "packages": dict(importable(job.sources.files)),
        "trace": job.trace,
        "lines_of": job.lines_of,
    }
    (job.folder / "probe.json").write_text(json.dumps(settings), encoding="utf-8")
    job.env |= {"RESIDENTS_PYTHONPATH": str(job.folder / "python"), "PYTHONHASHSEED": "0"}
    job.script = _PYTHONPATH_ASSIGNMENT.sub(lambda m: m[1] + '"$RESIDENTS_PYTHONPATH"' + (m[2] and ":"), job.script)
    job.prepend("PYTHONPATH", job.env["RESIDENTS_PYTHONPATH"], ":")


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    groups: dict[str, RecordGroup] = defaultdict(RecordGroup)
    tools: set[str] = set()
    complete = True
    for file, data in job.reports("*.jsonl").items():
        records = list(records_in(data.splitlines(), _RECORD))
        finished = any(record.event == "finished" for record in records)
        if finished and len(records) == 1 and done.exit_code != 5:
            continue  # it only printed its version or usage, or led workers
        tools.add(file.name.partition("-")[0])
        complete &= finished
        _follow(records, groups, job, file)
    results = [_result(result_id, group, job, done) for result_id, group in groups.items()]
    ordered = sorted(filter(None, results), key=lambda result: result.path)
    return ReaderOutput(tuple(tools), tuple(ordered), complete, _observed(job))


def _watched(job: CheckJob) -> list[tuple[str, list[int], list[str]]]:
    """Each file with its lines and functions."""
    places = [place.partition("::") for place in sorted(job.watch.functions)]
    paths = sorted(path for path in {*job.watch.lines, *(place[0] for place in places)} if path.endswith(".py"))
    return [
        (path, sorted(job.watch.lines.get(path, ())), [name for home, _, name in places if home == path])
        for path in paths
    ]


def _observed(job: CheckJob) -> Observations:
    recording = b"".join(job.reports(RECORDING).values())
    ran, missed = dict[str, frozenset[int]](), dict[str, frozenset[int]]()
    for number, (path, lines, _) in enumerate(_watched(job)):
        marks = b"".join(job.reports(f"{number}.marks").values())
        if seen := frozenset(line for line in lines if any(marks[line : line + 1])):
            ran[path] = seen
        if (recording or seen) and len(seen) < len(lines) and marks and not marks[UNSEEN]:
            missed[path] = _code_lines(excerpt(path, job.sources.text(path), lines)).intersection(lines) - seen
    return Observations(ran, missed, {f"{job.folder.name}.{RECORDING}": recording} if recording else {})


def _code_lines(text: str) -> frozenset[int]:
    """Empty for syntax that is newer than our own Python."""
    with suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        written = {number for number, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in ("", "#")}
        return frozenset(line for _, _, lines in owners(ast.parse(text).body) for line in lines if line in written)
    return frozenset()


def _follow(records: list[ProbeRecord], groups: dict[str, RecordGroup], job: CheckJob, file: Path) -> None:
    running: RecordGroup | None = None
    for record in records:
        for test in record.ids:
            groups.setdefault(test, RecordGroup())
        if record.event == "began":
            running = groups[record.id]
        elif record.event == "outcome":
            groups[record.id].outcomes.append(record)
        elif record.event == "ended":
            groups[record.id].reached.update(record.reached)
            running = None
    if running:
        running.running = True
        for calls in job.reports(f"{file.stem}.calls").values():
            running.reached.update(calls.decode(errors="replace").splitlines())


def _result(result_id: str, group: RecordGroup, job: CheckJob, done: Completed) -> Result | None:
    worst = min(group.outcomes, key=lambda outcome: list(Status).index(outcome.status), default=None)
    if group.running and not (worst and worst.status is Status.FAILED):
        worst = ProbeRecord("outcome", message="the runner stopped here, before the end")
        if done.exit_code is None:
            worst = ProbeRecord("outcome", status=Status.FAILED, message="hung: it was still running at the deadline")
    if not worst and "::" not in result_id:
        return None  # a file that loaded
    worst = worst or ProbeRecord("outcome", message="collected, but never run")
    frames = [Frame(*frame) for frame in worst.frames if job.sources.holds(frame[0])]
    reached = frozenset(name for name in group.reached if job.sources.holds(name.partition("::")[0]))
    return result_for(result_id, worst.status, worst.message, frames, job.sources, reached)
