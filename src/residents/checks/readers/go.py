"""`go test`, from its verbose output, and the errors of the Go compiler and `go vet`."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from residents.checks.declared import compiled_reading
from residents.checks.diagnostics import Diagnostic, compiler_errors, is_cut, own_output
from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.shims import shim
from residents.checks.testcase import numbered, result_for
from residents.domain.evidence import Result, Status
from residents.sandbox.command import Completed

# A copy of the output is kept, since a verbose one may be longer than what the sandbox keeps.
_SHIM = """if [ "$1" = test ] && log=$(mktemp "$folder/go-test.XXXXXX"); then
  unset RESIDENTS_PROBE
  { "$real" "$@"; echo $? >"$log-status"; } | tee "$log"
  exit "$(cat "$log-status")"
fi"""
_PACKAGE = re.compile(r"^(ok  |FAIL|\?   )\t(\S+)(?:\t| \[|$)(.*)", re.MULTILINE)
_EVENT = re.compile(r"(?:^=== (?:RUN|CONT|NAME|PAUSE) +(\S*)|--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\))$")
_ERROR = re.compile(r"^(?:vet: )?(?P<path>[^\s:]+\.go):(?P<line>\d+):\d+: (?P<message>.*(?:\n\t.*)*)", re.MULTILINE)
_STOPPED = re.compile(r"^(?:panic|fatal error): |\[(?:build|setup) failed\]$", re.MULTILINE)
_CHATTER = re.compile(r"^(?:FAIL|PASS|exit status \d+)$|^goroutine \d+ \[(?s:.*)", re.MULTILINE)
_STATUSES = {"PASS": Status.PASSED, "FAIL": Status.FAILED, "SKIP": Status.SKIPPED}


def prepare(job: CheckJob) -> None:
    flags = "-test.v=true -count=1"  # other subcommands ignore them; a cached result would hide a flaky test
    if job.only and all(wanted.partition("::")[0].endswith("_test.go") for wanted in job.only):
        names = {name for wanted in job.only for name in re.findall(r"::(\w+)", wanted) or _functions(wanted, job)}
        flags += f" -run=^({'|'.join(sorted(names))})$"
    job.prepend("GOFLAGS", flags, " ")
    shim(job, "go", _SHIM)


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    output = _unwrapped(own_output(done))
    errors = (Diagnostic(m["path"], int(m["line"]), "", m["message"]) for m in _ERROR.finditer(output))
    compiled = compiler_errors("go", dict.fromkeys(errors), job, done)
    logs = [data.decode(errors="replace") for data in job.reports("go-test.??????").values()]
    text = _unwrapped("\n".join(logs)) if logs else output
    if not _PACKAGE.search(text) and "=== RUN " not in text:
        return compiled
    *parts, _ = _PACKAGE.split(text)
    packages = zip(parts[::4], parts[1::4], parts[2::4], strict=True)
    results = [result for said, end, name in packages for result in _tests(said, end, name, job)]
    ended = done.exit_code is not None and not _STOPPED.search(text) and bool(logs or not is_cut(done))
    ended &= text.count("=== RUN ") <= len(re.findall("--- (?:PASS|FAIL|SKIP): ", text))
    tests = compiled_reading("go", "_test.go", numbered(results), job, complete=ended and compiled.complete)
    return ReaderOutput(tests.tools, (*compiled.results, *tests.results), tests.complete)


def _unwrapped(text: str) -> str:
    """`-json` output as plain text, a package at a time."""
    parts: dict[str, list[str]] = defaultdict(list)
    for line in text.splitlines(keepends=True):
        if line.startswith(('{"Time":', '{"ImportPath":')):
            with suppress(ValueError):
                event = json.loads(line)
                parts[str(event.get("Package", ""))].append(str(event.get("Output", "")))
                continue
        parts[""].append(line)
    return "".join(line for lines in parts.values() for line in lines)


def _tests(text: str, ending: str, package: str, job: CheckJob) -> Iterator[Result]:
    said: dict[str, list[str]] = defaultdict(list)
    statuses: dict[str, Status] = {}
    current = ""
    for line in text.split("\n"):
        if not (event := _EVENT.search(line)):
            said[current].append(line.removeprefix("    "))
        elif current := event[1] or event[3] or "":
            statuses[current] = _STATUSES.get(event[2]) or statuses.get(current, Status.NOT_RUN)
    if statuses.get(current) is Status.NOT_RUN and ending == "FAIL":
        statuses[current] = Status.FAILED  # the process died in it
    failed = [name for name, status in statuses.items() if status is Status.FAILED]
    folder = _folder(package, job)
    homes = _homes(folder, job)
    for name, status in statuses.items():
        function, _, case = name.partition("/")
        result_id = f"{homes.get(function, package)}::{function}" + (f"[{case}]" if case else "")
        cases = [failure for failure in failed if failure.startswith(f"{name}/")]
        words = "" if status is Status.PASSED else "\n".join(line for test in (name, *cases) for line in said[test])
        yield result_for(result_id, status, _CHATTER.sub("", words), job.sources.stack_in(words, [folder]), job.sources)


def _folder(package: str, job: CheckJob) -> str:
    """Under the module whose path is the longest start of the package's."""
    folders: dict[str, str] = {}
    for path in job.sources.named("go.mod"):
        module = re.search(r'^module\s+"?([^\s"]+)', job.sources.text(path), re.MULTILINE)
        if module and f"{package}/".startswith(f"{module[1]}/"):
            folders[module[1]] = posixpath.join(posixpath.dirname(path), package[len(module[1]) + 1 :]).rstrip("/")
    return folders[max(folders, key=len)] if folders else ""


def _homes(folder: str, job: CheckJob) -> dict[str, str]:
    files = (path for path in job.sources.files if path.endswith("_test.go") and posixpath.dirname(path) == folder)
    return {function: path for path in sorted(files) for function in _functions(path, job)}


def _functions(path: str, job: CheckJob) -> list[str]:
    text = job.sources.text(path) if job.sources.holds(path) else ""
    return re.findall(r"^func (\w+)\(", text, re.MULTILINE)
