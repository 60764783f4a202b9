"""node:test, as the probe saw it. The probe also serves `jest.py`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import resources

from pydantic import TypeAdapter

from residents.checks import probes
from residents.checks.job import CheckJob, ReaderOutput, records_in
from residents.checks.readers.node_watch import watched_scripts
from residents.checks.shims import shim
from residents.checks.testcase import numbered, result_for
from residents.domain.evidence import Result, Status
from residents.sandbox.command import Completed
from residents.syntax.outline import language_of

_PROBE = "node_probe.cjs"
_WATCH = "node_watch.cjs"
# Scripts often set NODE_OPTIONS anew. A process that may not read the probe must not be asked to.
_SHIM = """case " $* $NODE_OPTIONS " in
  *" --permission "* | *" --experimental-permission "*)
    [ "$NODE_OPTIONS" != "$RESIDENTS_NODE_OPTIONS" ] || unset NODE_OPTIONS ;;
  *node_probe.cjs*) ;;
  *) export NODE_OPTIONS="$RESIDENTS_NODE_OPTIONS $NODE_OPTIONS" ;;
esac"""


@dataclass(frozen=True)
class NodeRecord:
    """One line that the probe wrote."""

    file: str
    event: str
    name: str = ""
    depth: int = 0
    kind: str = ""
    skipped: bool = False
    message: str = ""
    stack: str = ""
    code: int = 0


_RECORD = TypeAdapter(NodeRecord)


def prepare(job: CheckJob) -> None:
    for name in (_PROBE, _WATCH, "node_values.cjs"):
        (job.folder / name).write_bytes(resources.files(probes).joinpath(name).read_bytes())
    probe, watch = (f"--require {json.dumps(str(job.folder / name), ensure_ascii=False)}" for name in (_PROBE, _WATCH))
    watch = watch if watched_scripts(job) else ""
    job.env["RESIDENTS_NODE_OPTIONS"] = options = f"{probe} {watch}".strip()
    job.prepend("NODE_OPTIONS", options, " ")
    shim(job, "node", _SHIM)
    paths = {wanted.partition("::")[0] for wanted in job.only}
    only = sorted(path for path in paths if language_of(path) in ("javascript", "typescript"))
    settings = {"watch": watch, "only": [f"{job.sources.root}/{path}" for path in only]}
    (job.folder / "node_probe.json").write_text(json.dumps(settings), encoding="utf-8")


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    reports = job.reports("node-*.events").values()
    files = [records for data in reports if (records := list(records_in(data.splitlines(), _RECORD)))]
    if not files:
        return ReaderOutput()
    files.sort(key=lambda records: records[0].file)
    results = numbered(result for records in files for result in _results(records, job))
    return ReaderOutput(("node:test",), results, done.exit_code is not None and all(map(_has_ended, files)))


def _has_ended(records: list[NodeRecord]) -> bool:
    """A file with tests ends with their count. One without has only to exit."""
    if any(record.event in ("enqueue", "start") for record in records):
        return any(record.event == "plan" and record.depth == 0 for record in records)
    return records[-1].event in ("exit", "plan")


def _results(records: list[NodeRecord], job: CheckJob) -> Iterator[Result]:
    path = job.sources.source_of_script(records[0].file)
    names: list[str] = []
    has_failed = False
    for record in records:
        if record.event == "start":
            names[record.depth :] = [record.name]
        elif record.event in ("pass", "fail") and (record.kind != "suite" or _failed_itself(record)):
            status = Status.SKIPPED if record.skipped else Status.PASSED if record.event == "pass" else Status.FAILED
            has_failed |= status is Status.FAILED
            if record.name != record.file and record.kind != "suite":
                yield _result("::".join([path, *names[: record.depth], record.name]), status, record, job)
            elif status is Status.FAILED:
                yield _result(path, status, record, job)  # once it is fixed, its tests stand in its place
    crash = next((record for record in records if record.event == "crash"), None)
    if not has_failed and (code := records[-1].code):
        yield _result(path, Status.FAILED, crash or NodeRecord(path, "exit", message=f"exit status {code}"), job)


def _failed_itself(suite: NodeRecord) -> bool:
    return suite.event == "fail" and not suite.message.endswith(("subtest failed", "subtests failed"))


def _result(result_id: str, status: Status, record: NodeRecord, job: CheckJob) -> Result:
    return result_for(result_id, status, record.message, job.sources.stack_in(record.stack), job.sources)
