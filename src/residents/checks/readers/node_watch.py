"""Which watched lines of JavaScript and TypeScript ran, and with which arguments. `node.py` loads the probe."""

import json
import posixpath
import re
from dataclasses import dataclass
from functools import lru_cache

from pydantic import TypeAdapter

from residents.checks.javascript_counters import CountedSource, with_counters
from residents.checks.job import CheckJob, ReaderOutput, records_in
from residents.domain.evidence import Observations
from residents.domain.paths import is_test
from residents.sandbox.command import Completed
from residents.syntax.outline import language_of

_MAX_SOURCE = 2**20
_MAX_RECORDED = 24 * 2**20
_BUILT = re.compile(r"(^|/)(dist|build|out)/|\.min\.js$")


@dataclass(frozen=True)
class _WatchRecord:
    path: str = ""
    counter: int = 0
    loaded: str = ""  # a script that was loaded, watched or not
    read: str = ""  # one that the project's own code read as text, and may have run in some way


_RECORD = TypeAdapter(_WatchRecord)
_with_counters = lru_cache(maxsize=256)(with_counters)


def prepare(job: CheckJob) -> None:
    sources = [
        {"path": path, "text": job.sources.text(path), "counted": source.text if source else job.sources.text(path)}
        | {"places": source.places if source else {}}
        for path, source in _counted(job).items()
    ]
    (job.folder / "node_watch.json").write_text(json.dumps(sources), encoding="utf-8")


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    written = {line for data in job.reports("node-*.lines").values() for line in data.splitlines()}
    records = set(records_in(written, _RECORD))
    hits = {(record.path, record.counter) for record in records}
    loaded = {posixpath.relpath(record.loaded, job.sources.root) for record in records if record.loaded}
    opened = {posixpath.normpath(record.read).rpartition("/")[2] for record in records}
    ran, missed = dict[str, frozenset[int]](), dict[str, frozenset[int]]()
    for path, source in _counted(job).items():
        is_unused = path.rpartition("/")[2] not in opened and _would_have_been_seen(path, loaded, job)
        if source and source.counters and ((path, 0) in hits or is_unused):
            lines = source.counters.items()
            ran[path] = frozenset(
                line for line, counters in lines if all((path, number) in hits for number in counters)
            )
            missed[path] = frozenset(source.counters) - ran[path]
    recordings, room = dict[str, bytes](), _MAX_RECORDED
    for file, data in sorted(job.reports("node-*.calls").items(), key=lambda report: len(report[1])):
        if (room := room - len(data)) > 0:
            recordings[file.name] = data
    ran, missed = ({path: lines for path, lines in table.items() if lines} for table in (ran, missed))
    return ReaderOutput(observed=Observations(ran, missed, recordings))


def watched_scripts(job: CheckJob) -> list[str]:
    paths = {*job.watch.lines, *(place.partition("::")[0] for place in job.watch.functions)}
    return sorted(
        path for path in paths if language_of(path) in ("javascript", "typescript") and job.sources.holds(path)
    )


def _counted(job: CheckJob) -> dict[str, CountedSource | None]:
    found: dict[str, CountedSource | None] = {}
    for index, path in enumerate(watched_scripts(job)):
        text, lines = job.sources.text(path), job.watch.lines.get(path, frozenset[int]())
        names = frozenset(place.partition("::")[2] for place in job.watch.functions if place.startswith(f"{path}::"))
        found[path] = _with_counters(path, text, index, lines, names) if len(text) < _MAX_SOURCE else None
    return found


def _would_have_been_seen(path: str, loaded: set[str], job: CheckJob) -> bool:
    """Tests were loaded from their source, and neither this file nor a built copy of the project was."""
    inside = {file for file in loaded if not file.startswith("../") and ".config." not in file}
    is_built = any(not job.sources.holds(file) or _BUILT.search(file) for file in inside)
    is_understood = language_of(path) == "javascript" or any(language_of(file) == "typescript" for file in inside)
    return path not in loaded and any(map(is_test, inside)) and is_understood and not is_built
