"""Give RefactorBench's tasks (Gautam et al., 2025) to `residents run`, in their base wording, and ask their judges.

python -m benchmarks.refactorbench ROWS.jsonl CHECKOUT --out RESULTS.jsonl [--half even] [-- FLAGS OF `residents run`]

A row has id, and the paths within CHECKOUT of its repository, its base wording and its judge. The projects'
dependencies are not installed, so the check is `true`. Rows that RESULTS already has are skipped.

With `--mini VENV --base-url URL`, mini-swe-agent gets the tasks instead, inside the sandbox of `residents exec`.

With `--operations`, no model reads the task: `residents refactor` is given the operations that are labelled for it.
Those in refactorbench_operations.jsonl are model-labelled, from the base wording and the code. Where they do not
pass, the label has a `limit` and a `why`: the task needs a `model`, or its `judge` asks for more than its words.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.peer_setups import ENVIRONMENT, MINI_FLAGS
from benchmarks.releases import CACHE, rows_of

LABELS = Path(__file__).with_name("refactorbench_operations.jsonl")
HALVES = {"all": slice(None), "even": slice(0, None, 2), "odd": slice(1, None, 2)}
_RESIDENTS = [sys.executable, "-m", "residents"]
_GRACE_SECONDS = 30  # for a run to end by itself once its time is up
_REPORTED = ("run", "outcome", "reason", "applied", "changed", "spec", "question", "failing")


def git(root: Path, *arguments: str) -> None:
    settings = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "core.autocrlf=false"]
    subprocess.run(["git", *settings, *arguments], cwd=root, check=True, capture_output=True)


def environment(work: Path) -> dict[str, str]:
    return {**os.environ, "RESIDENTS_HOME": str(work / "state")}


def clean_copy(source: Path, work: Path) -> Path:
    """One for all the rows of a project, so that it is copied and indexed once, and outside their time."""
    root, ready = work / source.name, work / f"{source.name}.ready"
    if ready.exists():
        git(root, "reset", "-q", "--hard")
        git(root, "clean", "-qfdx")
        return root
    shutil.rmtree(root, ignore_errors=True)
    shutil.copytree(source, root, symlinks=True)
    for arguments in (["init", "-q"], ["add", "-Af"], ["commit", "-qnm", "As published"]):
        git(root, *arguments)
    subprocess.run([*_RESIDENTS, "locate", "index"], cwd=root, env=environment(work), capture_output=True)
    ready.touch()
    return root


def run_command(name: str, root: Path, task: str, work: Path, seconds: float, flags: Sequence[str]) -> dict[str, Any]:
    options = ["--check", "true", "--json", "--no-memory", "--max-minutes", str(seconds / 60), *flags]
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    command = [*_RESIDENTS, name, *options, "--", task]
    with subprocess.Popen(command, cwd=root, env=environment(work), text=True, process_group=0, **pipes) as process:
        try:
            printed, errors = process.communicate(timeout=seconds + _GRACE_SECONDS)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as stop:
            os.killpg(process.pid, signal.SIGKILL)
            if isinstance(stop, KeyboardInterrupt):
                raise
            return {"outcome": "error", "reason": "It was stopped, well past its time limit."}
    try:
        result = json.loads(printed)
        return {key: result.get(key) for key in _REPORTED} | _spent(result["usage"])
    except (ValueError, KeyError):
        return {"outcome": "error", "reason": (printed + errors)[-600:]}


def _spent(usage: Mapping[str, Any]) -> dict[str, Any]:
    return {key: usage.get(key) for key in ("calls", "input_tokens", "output_tokens")}


def run_mini(root: Path, task: str, given: Namespace) -> dict[str, Any]:
    record = given.work / "mini" / "trajectory.json"
    shutil.rmtree(record.parent, ignore_errors=True)
    record.parent.mkdir()
    variables = [f"{name}={value}" for name, value in (ENVIRONMENT | {"OPENAI_API_BASE": given.base_url}).items()]
    grants = ["--profile", "network", "--allow-read", given.mini, "--allow-write", record.parent]
    mini = [given.mini / "bin/mini", *MINI_FLAGS, f"--task={task}", "--output", record]
    command = [*_RESIDENTS, "exec", *grants, "--max-minutes", str(given.seconds / 60), "--", "env", *variables, *mini]
    subprocess.run(command, cwd=root, env=environment(given.work), stdin=subprocess.DEVNULL, capture_output=True)
    messages = json.loads(record.read_bytes())["messages"]
    usages = [response["usage"] for message in messages if (response := message.get("extra", {}).get("response"))]
    sent, received = (sum(usage[key] for usage in usages) for key in ("prompt_tokens", "completion_tokens"))
    return {"outcome": "ended", "calls": len(usages), "input_tokens": sent, "output_tokens": received}


def judged(root: Path, judge: Path) -> dict[str, Any]:
    """A judge reads the project from a folder one level below its root."""
    with TemporaryDirectory(dir=root) as folder:
        done = subprocess.run([sys.executable, "-B", judge], cwd=folder, capture_output=True, text=True, timeout=120)
    complaints = [line[:200] for line in done.stderr.split("\n") if line.partition(":")[0].endswith("Error")]
    return {"passed": done.returncode == 0 and "\nOK" in done.stderr, "complaints": complaints[:5]}


def result_of(row: Mapping[str, Any], given: Namespace) -> dict[str, Any]:
    root = clean_copy(given.checkout / row["repository"], given.work)
    task = (given.checkout / row["base"]).read_text(encoding="utf-8").strip()
    limits, began = (given.work, given.seconds, given.flags), time.monotonic()
    if given.operations:
        label = next(label for label in rows_of(given.operations) if label["id"] == row["id"])
        result = label | run_command("refactor", root, "\n".join(label["operations"]), *limits)
    elif given.mini:
        result = run_mini(root, task, given)
    else:
        result = run_command("run", root, task, *limits)
    seconds = round(time.monotonic() - began, 1)
    return {"id": row["id"], "seconds": seconds, **judged(root, given.checkout / row["judge"]), **result}


def main(arguments: Sequence[str] = ()) -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("rows", type=Path)
    parser.add_argument("checkout", type=lambda text: Path(text).resolve())
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--half", choices=HALVES, default="all", help="of the rows, counted from 0")
    parser.add_argument("--skip", type=int, default=0, help="leave out the first so many rows of that half")
    parser.add_argument("--limit", type=int, help="take at most so many rows")
    parser.add_argument("--seconds", type=float, default=120, help="the time limit of each run")
    parser.add_argument("--work", type=lambda text: Path(text).resolve(), default=CACHE.with_name("refactorbench"))
    parser.add_argument(
        "--operations", type=Path, nargs="?", const=LABELS, help="give these labels to `residents refactor`"
    )
    parser.add_argument("--mini", type=Path, help="the virtual environment of mini-swe-agent")
    parser.add_argument("--base-url", help="of the model for mini-swe-agent")
    parser.add_argument("--prepare", action="store_true", help="only copy and index the projects")
    words = list(arguments or sys.argv[1:])
    divider = words.index("--") if "--" in words else len(words)
    given = parser.parse_args(words[:divider], Namespace(flags=words[divider + 1 :]))
    rows = rows_of(given.rows)[HALVES[given.half]][given.skip :][: given.limit]
    wanted = (row[key] for row in rows for key in ("repository", "base", "judge"))
    if missing := next((path for path in wanted if not (given.checkout / path).exists()), None):
        parser.error(f"{given.checkout} lacks {missing}. Give a checkout of microsoft/RefactorBench.")
    if given.prepare:
        for repository in sorted({row["repository"] for row in rows}):
            print(clean_copy(given.checkout / repository, given.work))
        return
    results = {result["id"]: result for result in (rows_of(given.out) if given.out.exists() else ())}
    given.out.parent.mkdir(parents=True, exist_ok=True)
    for row in (row for row in rows if row["id"] not in results):
        result = results[row["id"]] = result_of(row, given)
        with given.out.open("a", encoding="utf-8") as out:
            out.write(json.dumps(result) + "\n")
        print(
            f"{'pass' if result['passed'] else 'FAIL'} {result['seconds']:6.1f} s {result['outcome']} {row['id']}",
            flush=True,
        )
    print(f"{sum(results[row['id']]['passed'] for row in rows)} of {len(rows)} passed their judges.")


if __name__ == "__main__":
    main()
