"""Make seeded random operations on a real project, and judge each by the project's own tests and type checker.

python -m benchmarks.round_trip CHECKOUT --check CMD [--types CMD] --tool TOOL --out FILE [-- FLAGS OF RESIDENTS]
python -m benchmarks.round_trip.summary FILE...

CHECKOUT is a git checkout with its dependencies installed in ignored folders. It is copied, and never edited. The
check must print how many tests pass, as pytest, Mocha, Vitest, Jest, `cargo test` and `go test -v` do. Residents is
given the check alone. Lines that FILE already has are skipped, unless `--only` names them.

A result is `green`, `broken`, `incomplete` (green, but the operation did not wholly happen), `refused` (nothing was
changed) or `crashed`. For each but the first, the work folder keeps the diff and the output.
"""

import json
import os
import shutil
import subprocess
import sys
import time
import traceback
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from benchmarks.refactorbench import git
from benchmarks.releases import CACHE, rows_of
from benchmarks.round_trip.generator import Exercise, exercises
from benchmarks.round_trip.judge import Judge, passed_in, undone
from benchmarks.round_trip.peers import PEERS
from benchmarks.round_trip.survey import Survey
from benchmarks.round_trip.tools import RefusedError, by_command, by_engine, write_files

_KEY = ("project", "commit", "seed", "number", "operation", "tool")


def git_says(root: Path, *arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=root, errors="replace").strip()


def reset(root: Path, commit: str) -> None:
    git(root, "reset", "-q", "--hard", commit)
    for folder in (folder for folder in root.iterdir() if folder.name[0] != "." and folder.name != "node_modules"):
        for bytecode in list(folder.rglob("__pycache__")):  # it would keep a renamed package alive
            shutil.rmtree(bytecode)
    git(root, "clean", "-qfd")


def attempt(exercise: Exercise, root: Path, given: Namespace) -> dict[str, Any]:
    try:
        if given.tool == "residents":
            return by_command(exercise, root, given.work / "state", given.check, given.flags)
        if given.tool == "engine":
            return by_engine(exercise, root, given.work / "state" / root.name)
        PEERS[given.tool].carry_out(exercise, root)
    except RefusedError as refusal:
        return {"result": "refused", "cause": str(refusal)}
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # a panic in a Rust extension is no Exception
        return {"result": "crashed", "cause": repr(error), "output": traceback.format_exc()}
    return {}


def result_of(exercise: Exercise, survey: Survey, judge: Judge, given: Namespace, log: Path) -> dict[str, Any]:
    root = judge.root
    if exercise.planted:
        write_files(root, {path: text.encode() for path, text in exercise.planted.items()})
        git(root, "commit", "-qnam", "Add something unused")
    began = time.monotonic()
    result = {"result": "", "cause": ""} | attempt(exercise, root, given)
    result["seconds"], output = round(time.monotonic() - began, 2), result.pop("output", "")
    git(root, "add", "-A")
    changed = git_says(root, "diff", "--cached", "--name-only", "--no-renames", "-z").split("\0")[:-1]
    if not result["result"] and not changed:
        result |= {"result": "refused", "cause": result["cause"] or "Nothing was changed."}
    elif not result["result"]:
        missing = "; ".join(undone(exercise, survey, root, changed))
        complaint, shown = judge.complaint()
        verdict = "broken" if complaint else "incomplete" if missing else "green"
        result |= {"result": verdict, "cause": "; ".join(filter(None, [complaint, missing]))}
        output = f"{shown}\n{output}"
    log.unlink(missing_ok=True)
    if result["result"] != "green" or result.get("restored") is False:
        log.parent.mkdir(parents=True, exist_ok=True)
        diff = git_says(root, "diff", "--cached", "-M")
        log.write_text("\n\n".join([exercise.line, json.dumps(result, indent=1), diff, output]), encoding="utf-8")
    return (
        result
        | {"cause": str(result["cause"]).replace(f"{root}/", "")[:400], "files": len(changed)}
        | ({"planted": True} if exercise.planted else {})
    )


def measure(given: Namespace) -> None:
    root, commit = given.work / given.checkout.name, git_says(given.checkout, "rev-parse", "HEAD")
    if not root.exists():
        shutil.copytree(given.checkout, partial := root.with_suffix(".partial"), symlinks=True, dirs_exist_ok=True)
        partial.rename(root)
    reset(root, commit)
    survey = Survey(root)
    drawn = list(enumerate(exercises(survey, given.count, given.seed, f"{given.check} {given.types}"), 1))
    drawn = [(number, exercise) for number, exercise in drawn if is_wanted(number, exercise, survey, given)]
    if given.list or not drawn:
        print(*(f"{number:3} {exercise.kind:24}{exercise.line}" for number, exercise in drawn), sep="\n")
        return
    judge = Judge(root, given.check, given.types, given.cache)
    if judge.tests.status != 0 or not passed_in(judge.tests.output):
        sys.exit(f"{judge.tests.output[-2000:]}\nThe check must pass on the clean checkout, and count its tests.")
    known = [[row[key] for key in _KEY] for row in rows_of(given.out)] if given.out.exists() else []
    project = {"project": root.name, "commit": commit, "language": survey.language, "set": given.set}
    commands = {"check": given.check, "types": given.types}
    for number, exercise in drawn:
        row = project | {"seed": given.seed, "number": number, "kind": exercise.kind, "operation": exercise.line}
        row["tool"] = given.tool
        if [row[key] for key in _KEY] in known and not given.only:
            continue
        log = given.work / "failures" / f"{root.name}-{given.seed}-{number}-{given.tool}.txt"
        began = sum(os.times()[:4])
        row |= result_of(exercise, survey, judge, given, log)
        reset(root, commit)
        row["cpu_with_judge"] = round(sum(os.times()[:4]) - began, 1)
        with given.out.open("a", encoding="utf-8") as out:
            out.write(json.dumps(row | commands) + "\n")
        print(f"{number:3} {row['result']:11}{exercise.line}" + "  (not restored)" * (row.get("restored") is False))
        print(f"      {row['cause']}\n      {log}\n" * log.exists(), end="", flush=True)


def is_wanted(number: int, exercise: Exercise, survey: Survey, given: Namespace) -> bool:
    peer = PEERS.get(given.tool)
    if peer and not (survey.language in peer.languages and exercise.kind.startswith(peer.kinds)):
        return False
    return exercise.kind.startswith(tuple(given.kinds.split(","))) and (not given.only or number in given.only)


def main(arguments: Sequence[str] = ()) -> None:
    def path(text: str) -> Path:
        return Path(text).resolve()

    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=path)
    parser.add_argument("--check", required=True, help="the command that runs the tests")
    parser.add_argument("--types", default="", help="the command of the compiler or type checker")
    parser.add_argument("--tool", choices=["residents", "engine", *PEERS], default="engine")
    parser.add_argument("--out", type=path, required=True)
    parser.add_argument("--count", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--set", choices=["development", "unseen"], default="development")
    parser.add_argument("--only", type=lambda text: [*map(int, text.split(","))], metavar="N,N")
    parser.add_argument("--kinds", default="", help="beginnings of kinds, such as `move,rename file`")
    parser.add_argument("--list", action="store_true", help="only print the operations")
    parser.add_argument("--work", type=path, default=CACHE.with_name("round_trip"))
    parser.add_argument("--cache", type=path, default=CACHE.with_name("round_trip_judged"))
    words = list(arguments or sys.argv[1:])
    divider = words.index("--") if "--" in words else len(words)
    given = parser.parse_args(words[:divider], Namespace(flags=words[divider + 1 :]))
    for folder in (given.work, given.out.parent):
        folder.mkdir(parents=True, exist_ok=True)
    with FileLock(given.work / f"{given.checkout.name}.lock"):
        measure(given)


if __name__ == "__main__":
    main()
