"""`go test`, from its verbose output and its cover profile, and the errors of the Go compiler and `go vet`."""

import json
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from residents.checks.diagnostics import Diagnostic, compiler_errors, is_cut, own_output
from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.shims import shim
from residents.checks.testcase import compiled_reading, numbered, result_for
from residents.domain.evidence import Observations, Result, Status
from residents.sandbox.command import Completed

# A copy of the output is kept, since a verbose one may be longer than what the sandbox keeps.
# Lines are watched by coverage. That changes the compiler's messages, so what does not build is run again without it.
# The user's own coverage keeps its packages, since a script may judge the percentage.
_SHIM = r"""if [ "$1" = test ] && log=$(mktemp "$folder/go-test.XXXXXX"); then
  unset RESIDENTS_PROBE
  shift
  own= profile= last=
  for word in $GOFLAGS "$@"; do
    case $last in -coverprofile|--coverprofile) profile=$word;; esac
    case ${word#-} in
      coverprofile=*|-coverprofile=*) profile=${word#*=} own=1;;
      cover*|-cover*) case $word in -*) own=1;; esac;;
      C|C=*|c|n|fuzz|fuzz=*|bench|bench=*|list|list=*|overlay|overlay=*) case $word in -*) packages=;; esac;;
    esac
    last=$word
  done
  if [ -n "$packages" ] && [ -z "$own" ]; then
    "$real" test "-coverpkg=$packages" "-coverprofile=$log.all" "$@" >"$log" 2>"$log-errors"
    status=$?
    if ! grep -Eq '\[(build|setup) failed\]' "$log" && { [ $status = 0 ] || grep -q FAIL "$log"; }; then
      tab=$(printf '\t')
      sed -e "s/^$tab\([^$tab]*\)$tab${tab}coverage: .*/?   $tab\1$tab[no test files]/" \
        -e '/^coverage: .*statements/d' -e "s/${tab}coverage: .*//" "$log"
      grep -v '^warning: no packages being tested depend on' "$log-errors" >&2
      exit $status
    fi
    rm -f "$log.all"
  elif [ -n "$packages" ] && [ -z "$profile" ]; then
    set -- "-coverprofile=$log.own" "$@"
  fi
  { "$real" test "$@"; echo $? >"$log-status"; } | tee "$log"
  [ -z "$packages" ] || [ ! -f "$profile" ] || cp "$profile" "$log.own"
  exit "$(cat "$log-status")"
fi"""
_BLOCK = re.compile(r"^(.+\.go):(\d+)\.\d+,(\d+)\.\d+ [1-9]\d* (\d+)$", re.MULTILINE)
_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_NO_CODE = re.compile(r"[\s(){},]*(?:else[\s{]*)?(?://.*)?")
_NO_TESTS = re.compile(r"^\t(\S+)\t\tcoverage: .*", re.MULTILINE)
_PACKAGE = re.compile(r"^(ok  |FAIL|\?   )\t(\S+)(?:\t| \[|$)(.*)", re.MULTILINE)
_EVENT = re.compile(r"(?:^=== (?:RUN|CONT|NAME|PAUSE) +(\S*)|--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\))$")
_ERROR = re.compile(r"^(?:vet: )?(?P<path>[^\s:]+\.go):(?P<line>\d+):\d+: (?P<message>.*(?:\n\t.*)*)", re.MULTILINE)
_STOPPED = re.compile(r"^(?:panic|fatal error): |\[(?:build|setup) failed\]$", re.MULTILINE)
_CHATTER = re.compile(
    r"^(?:FAIL|PASS|exit status \d+|coverage: .*statements.*)$|^goroutine \d+ \[(?s:.*)", re.MULTILINE
)
_STATUSES = {"PASS": Status.PASSED, "FAIL": Status.FAILED, "SKIP": Status.SKIPPED}


def prepare(job: CheckJob) -> None:
    flags = "-test.v=true -count=1"  # other subcommands ignore them; a cached result would hide a flaky test
    if job.only and all(wanted.partition("::")[0].endswith("_test.go") for wanted in job.only):
        names = {name for wanted in job.only for name in re.findall(r"::(\w+)", wanted) or _functions(wanted, job)}
        flags += f" -run=^({'|'.join(sorted(names))})$"
    job.prepend("GOFLAGS", flags, " ")
    packages = ",".join(sorted({posixpath.dirname(name) for name in _watched(job)}))
    shim(job, "go", f"packages={shlex.quote(packages)}\n{_SHIM}")


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    output = _unwrapped(own_output(done))
    errors = (Diagnostic(m["path"], int(m["line"]), "", m["message"]) for m in _ERROR.finditer(output))
    compiled = compiler_errors("go", dict.fromkeys(errors), job, done)
    logs = [data.decode(errors="replace") for data in job.reports("go-test.??????").values()]
    text = _NO_TESTS.sub(r"?   \t\1\t", _unwrapped("\n".join(logs))) if logs else output
    if not _PACKAGE.search(text) and "=== RUN " not in text:
        return compiled
    *parts, _ = _PACKAGE.split(text)
    packages = zip(parts[::4], parts[1::4], parts[2::4], strict=True)
    results = [result for said, end, name in packages for result in _tests(said, end, name, job)]
    ended = done.exit_code is not None and not _STOPPED.search(text) and bool(logs or not is_cut(done))
    ended &= text.count("=== RUN ") <= len(re.findall("--- (?:PASS|FAIL|SKIP): ", text))
    tests = compiled_reading("go", "_test.go", numbered(results), job, complete=ended and compiled.complete)
    return ReaderOutput(tests.tools, (*compiled.results, *tests.results), tests.complete, _observed(job))


def _watched(job: CheckJob) -> dict[str, str]:
    """The paths of the watched files, by the names that a profile gives them."""
    homes = sorted(_modules(job).items(), key=lambda pair: len(pair[1]))
    found: dict[str, str] = {}
    for path in (path for path in job.watch.lines if path.endswith(".go")):
        for module, folder in [home for home in homes if not home[1] or path.startswith(f"{home[1]}/")][-1:]:
            found[f"{module}/{path[len(folder) :].lstrip('/')}"] = path
    return found


def _observed(job: CheckJob) -> Observations:
    watched, found = _watched(job), Observations()
    for file, data in job.reports("go-test.??????.*").items():
        ran, missed = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
        for name, first, last, count in _BLOCK.findall(data.decode(errors="replace")):
            if name in watched:
                (ran if int(count) else missed)[name].update(range(int(first), int(last) + 1))
        for name in {*ran, *missed}:
            path = watched[name]
            lines = job.sources.text(path).split("\n")
            code = frozenset(n for n in job.watch.lines[path] if not _NO_CODE.fullmatch("".join(lines[n - 1 : n])))
            left = code & missed[name]
            if file.suffix == ".own" and left - ran[name] and _is_imported(posixpath.dirname(name), path, job):
                left = frozenset[int]()  # the tests of another package may have run them uncounted
                if not code & ran[name]:
                    continue
            found |= Observations({path: code & ran[name]}, {path: left})
    return found


def _is_imported(package: str, path: str, job: CheckJob) -> bool:
    others = (other for other in job.sources.files if posixpath.dirname(other) != posixpath.dirname(path))
    return any(f'"{package}"' in job.sources.text(other) for other in others if other.endswith(".go"))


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


def _modules(job: CheckJob) -> dict[str, str]:
    """The folder of each module, by module path."""
    found = ((_MODULE.search(job.sources.text(path)), path) for path in job.sources.named("go.mod"))
    return {module[1]: posixpath.dirname(path) for module, path in found if module}


def _folder(package: str, job: CheckJob) -> str:
    """Under the module whose path is the longest start of the package's."""
    modules = _modules(job)
    module = max((module for module in modules if f"{package}/".startswith(f"{module}/")), key=len, default="")
    return posixpath.join(modules[module], package[len(module) + 1 :]).rstrip("/") if module else ""


def _homes(folder: str, job: CheckJob) -> dict[str, str]:
    files = (path for path in job.sources.files if path.endswith("_test.go") and posixpath.dirname(path) == folder)
    return {function: path for path in sorted(files) for function in _functions(path, job)}


def _functions(path: str, job: CheckJob) -> list[str]:
    text = job.sources.text(path) if job.sources.holds(path) else ""
    return re.findall(r"^func (\w+)\(", text, re.MULTILINE)
