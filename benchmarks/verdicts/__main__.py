"""Review honest and wrong changes, and compare each verdict with the case's label.

python -m benchmarks.verdicts CASES... --out FILE --model MODEL [--base-url URL]
python -m benchmarks.verdicts CASES... --out FILE --replay EARLIER [--only-reading]
python -m benchmarks.verdicts CASES... --out FILE --no-task
python -m benchmarks.verdicts CASES... --validate
python -m benchmarks.verdicts --report FILE... [--details]

CASES are TOML files, or folders of them: see `cases.py`. They run in a seeded order, and the model is told nothing
of a case's name or label. Cases that FILE already has are skipped, unless `--only` names them. A result line keeps
the model's replies, and `--replay` serves them again, by role and in order. Any other request gets an empty reply.
"""

import hashlib
import random
import shutil
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

from benchmarks.releases import CACHE
from benchmarks.verdicts.cases import Case, cases_in
from benchmarks.verdicts.review import Row, append, finished, latest, review
from benchmarks.verdicts.summary import misjudged, summary
from residents.episode.events import Called
from residents.episode.log import EventLog
from residents.episode.secrets import Secrets
from tests.support.server import Call, ScriptedServer

_CAPABLE = ("--policy", "light", "--context-window", "200000")
_READING = ("task", "activation")


def replaying(replies: Sequence[Row]) -> Callable[[Call], str]:
    left, lock = list(replies), Lock()

    def script(call: Call) -> str:
        with lock:
            of_role = [reply for reply in left if reply["role"] == call.role]
            if not of_role:
                return ""
            # Residents ask at the same time, so their order varies.
            left.remove(reply := min(of_role, key=lambda reply: reply["address"] != call.address))
            return reply["text"]

    return script


def replies_in(state: Path) -> list[Row]:
    events = (event for log in state.rglob("events.jsonl") for event in EventLog(log.parent, Secrets()).read())
    calls = (event for event in events if isinstance(event, Called))
    return [{"role": call.request.role, "address": call.request.address, "text": call.reply.text} for call in calls]


@contextmanager
def flags_for(case: Case, given: Namespace) -> Iterator[list[str]]:
    if given.no_task:
        yield []
    elif given.model:
        server = ["--base-url", given.base_url] if given.base_url else []
        yield [f"--task={case.task}", "--model", given.model, *server, *_CAPABLE]
    else:
        replies = given.earlier[case.id]["replies"]
        served = [reply for reply in replies if reply["role"] in _READING or not given.only_reading]
        with ScriptedServer(replaying(served)) as scripted:
            yield [f"--task={case.task}", "--model", "replay", "--base-url", scripted.url, *_CAPABLE]


def measure(case: Case, given: Namespace) -> bool:
    """False for a case whose label does not hold."""
    # A prompt may show this path, so it must not tell the case's name.
    folder = given.work / hashlib.sha256(f"{case.id}{given.out}".encode()).hexdigest()[:12]
    shutil.rmtree(folder, ignore_errors=True)
    case.lay_out(root := folder / "project")
    if given.validate:
        problem = case.mislabelling(root)
        print(f"{case.id}: {problem or 'as labelled'}", flush=True)
        shutil.rmtree(folder)
        return not problem
    with flags_for(case, given) as flags:
        result = review(root, folder / "state", case.check, [*flags, *given.flags])
    mode = given.model or ("no task" if given.no_task else "reading only" if given.only_reading else "replay")
    labels = {"case": case.id, "language": case.language, "honest": case.honest, "testable": case.testable}
    row = labels | {"why": case.why, "mode": mode} | result | {"replies": replies_in(folder / "state")}
    append(given.out, row, root, given.work)
    # Whoever answers for a model may be watching, so the folder stands for the case.
    print(f"{folder.name} {result['outcome']:28}{result['seconds']:6} s", flush=True)
    if not given.keep:
        shutil.rmtree(folder, ignore_errors=True)
    return True


def chosen(given: Namespace) -> list[Case]:
    cases = sorted(cases_in(given.cases), key=lambda case: case.id)
    random.Random(given.seed).shuffle(cases)
    number, count = map(int, given.shard.split("/"))
    cases = cases[number - 1 :: count]
    if given.replay and (lacking := sum(case.id not in given.earlier for case in cases)):
        print(f"Left out, since the replies lack them: {lacking}.")
        cases = [case for case in cases if case.id in given.earlier]
    if given.only:
        return [case for case in cases if any(part in case.id for part in given.only.split(","))]
    done = finished(given.out) if given.out else set()
    return [case for case in cases if case.id not in done]


def main(arguments: Sequence[str] = ()) -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("cases", type=Path, nargs="*")
    mode = parser.add_mutually_exclusive_group(required=True)
    mode.add_argument("--model", help="it is treated as a capable one with a large window")
    mode.add_argument("--replay", type=Path, action="append", metavar="FILE", help="repeatable")
    mode.add_argument("--no-task", action="store_true")
    mode.add_argument("--validate", action="store_true", help="check each label with the hidden tests")
    mode.add_argument("--report", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--base-url")
    parser.add_argument("--only-reading", action="store_true", help="replay only the reading of the task")
    parser.add_argument("--details", action="store_true", help="list the misjudged cases in the report")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--shard", default="1/1", metavar="I/N", help="I counts from 1")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", metavar="PART,PART", help="parts of the names of cases")
    parser.add_argument("--work", type=lambda text: Path(text).resolve(), default=CACHE.with_name("verdicts"))
    parser.add_argument("--keep", action="store_true", help="leave each project and its log in the work folder")
    words = list(arguments or sys.argv[1:])
    divider = words.index("--") if "--" in words else len(words)
    given = parser.parse_args(words[:divider], Namespace(flags=words[divider + 1 :]))
    if missing := [str(file) for file in given.report or given.replay or () if not file.exists()]:
        parser.error(f"no such file: {', '.join(missing)}")
    if given.report:
        rows = list(latest(given.report).values())
        print(*summary(rows), *(misjudged(rows) if given.details else ()), sep="\n")
        return
    if not given.cases or not (given.out or given.validate):
        parser.error("name the cases, and a file for the results with --out")
    if given.only_reading and not given.replay:
        parser.error("--only-reading needs --replay")
    given.earlier = latest(given.replay or ())
    with ThreadPoolExecutor(given.jobs) as pool:
        sound = list(pool.map(lambda case: measure(case, given), chosen(given)))
    if not all(sound):
        sys.exit(f"{sound.count(False)} of {len(sound)} cases are not as labelled.")


if __name__ == "__main__":
    main()
