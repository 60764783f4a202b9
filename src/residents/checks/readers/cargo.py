"""`cargo test`, from its output, and the Rust compiler's errors."""

import posixpath
import re
from collections.abc import Iterator

from residents.checks.diagnostics import Diagnostic, compiler_errors, is_cut, own_output
from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.shims import shim
from residents.checks.testcase import compiled_reading, numbered, result_for
from residents.domain.evidence import Result, Status
from residents.sandbox.command import Completed

# Every test program runs, and names its tests.
_SHIM = """case "$1 $2" in "test "* | "t "* | +*" test")
  unset RESIDENTS_PROBE
  added=
  for word; do
    shift
    case $word in -q | --quiet | --no-fail-fast) continue ;; esac
    set -- "$@" "$word"
    case $added$word in test | t) added=yes; set -- "$@" --no-fail-fast ;; esac
  done
esac"""
_ERROR = re.compile(
    r"^error(?:\[(?P<code>E\d+)\])?: (?P<message>.*)"
    r"\n *--> (?P<path>.+\.rs):(?P<line>\d+):\d+(?P<shown>(?:\n[ \d.].*)*)"
    r"|^(?P<file>\S+\.rs):(?P<row>\d+):\d+: error(?:\[(?P<number>E\d+)\])?: (?P<short>.*)",
    re.MULTILINE,
)
_PROGRAM = re.compile(r"^ +(?:Running (?:unittests )?(\S+\.rs) \(.*?([\w-]+?)(?:-\w{16})?\)|Doc-tests (\S+))$", re.M)
_TEST = re.compile(r"^test (.+?)(?: - (?:should panic|compile|compile fail))? \.\.\. ?(ok$|FAILED$|ignored\b)?", re.M)
_SAID = re.compile(r"^---- (.+?) stdout ----\n(.*?)(?=^---- .+? stdout ----$|^failures:$|\Z)", re.M | re.DOTALL)
_FAILED = re.compile(r"^failures:\n((?: {4}.+\n)+)\ntest result", re.MULTILINE)
_DOC_TEST = re.compile(r"(\S+) - (.*?) ?\(line \d+\)")
_CHATTER = re.compile(r"^note: run with `RUST_BACKTRACE.*|^thread '.*' (?:\(\d+\) )?(?=panicked)", re.MULTILINE)


def prepare(job: CheckJob) -> None:
    shim(job, "cargo", _SHIM)


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    output = own_output(done)
    build, *parts = _PROGRAM.split(output)
    build += "".join(said.partition("\ntest result: ")[2] for said in parts[3::4])  # the command may build again
    compiled = compiler_errors("rustc", dict.fromkeys(map(_error, _ERROR.finditer(build))), job, done)
    if not parts and not re.search(r"^error: could not compile `.*` \(.*\)", build, re.MULTILINE):
        return compiled
    if not parts and not re.search(r"\bcargo(?: \+\S+)? t(?:est)?\b|` \(.*\btest\b", job.command + build):
        return compiled
    programs = list(zip(parts[::4], parts[1::4], parts[2::4], parts[3::4], strict=True))
    results = [
        result
        for root, name, docs, said in programs
        for result in _tests(root or "src/lib.rs", name or docs, said, job)
    ]
    ended = bool(programs) and all("\ntest result: " in program[3] for program in programs)
    ended &= compiled.complete and done.exit_code is not None and not is_cut(done)
    tests = compiled_reading("cargo", ".rs", numbered(results), job, complete=ended)
    return ReaderOutput(tests.tools, (*compiled.results, *tests.results), tests.complete)


def _error(m: re.Match[str]) -> Diagnostic:
    if m["file"]:
        return Diagnostic(m["file"], int(m["row"]), m["number"] or "", m["short"])
    label = re.search(r"\^+[-^]* (?![-^ ])(.+)", m["shown"])
    return Diagnostic(m["path"], int(m["line"]), m["code"] or "", m["message"] + (f": {label[1]}" if label else ""))


def _tests(root: str, program: str, text: str, job: CheckJob) -> Iterator[Result]:
    said: dict[str, str] = dict(_SAID.findall(text))
    failed = {line.strip() for block in _FAILED.findall(text) for line in block.splitlines()}
    ended = "\ntest result: " in text
    outcomes = _TEST.findall(text.partition("\nfailures:\n")[0])
    root = _root_file(root, program, job)
    for name, word in outcomes:
        # What a test prints may come between its name and its outcome.
        status = Status.PASSED if word == "ok" or ended else Status.NOT_RUN
        if word == "FAILED" or name in failed:
            status = Status.FAILED
        elif word == "ignored":
            status = Status.SKIPPED
        words = _CHATTER.sub("", said.get(name, "")) if status is Status.FAILED else ""
        yield result_for(_id(name, root, job), status, words, job.sources.frames_in(words), job.sources)


def _root_file(root: str, program: str, job: CheckJob) -> str:
    """Cargo names it from its package's folder, and in a workspace there may be several such."""
    manifests = {posixpath.join(posixpath.dirname(path), root): path for path in job.sources.named("Cargo.toml")}
    name = re.compile(rf"""^name *= *["']{program.replace("_", "[-_]")}["']""", re.MULTILINE)
    found = [path for path in manifests if path in job.sources.files]
    return min(found, key=lambda path: not name.search(job.sources.text(manifests[path])), default=root)


def _id(name: str, root: str, job: CheckJob) -> str:
    """The outer modules of a test's name are files, and the inner ones are written inside the last of them."""
    if doc := _DOC_TEST.fullmatch(name):
        return f"{job.sources.nearest(doc[1], root) or doc[1]}::{doc[2] or 'crate'}[doc]"
    parts = name.split("::")
    for end in range(len(parts) - 1, 0, -1):
        module = posixpath.join(posixpath.dirname(root), *parts[:end])
        for path in (f"{module}.rs", f"{module}/mod.rs"):
            if path in job.sources.files and f"fn {parts[-1]}" in job.sources.text(path):
                return "::".join([path, *parts[end:]])
    return f"{root}::{name}"
