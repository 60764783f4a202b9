"""Review real merged commits with no task: each as it is, and again with a fault that the project's tests miss.

python -m benchmarks.history CHECKOUT... --out FILE
python -m benchmarks.history --report FILE... [--details]

A CHECKOUT is named as in `projects.toml`, and has its dependencies installed in ignored folders. It is copied, and
never edited. The commits and faults are those that `search.py` listed. Commits that FILE already has are skipped,
unless `--only` names them.

A fault is shown if its line is listed as untested, or if an input is listed as differing in a way that the review of
the real commit did not list. Static errors are counted beside these, and so are the lines that `--seed-faults` lists.
"""

import shutil
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock

from benchmarks.history.search import WORK, Project, plant, project_at
from benchmarks.refactorbench import git
from benchmarks.round_trip.__main__ import reset
from benchmarks.verdicts.review import REFUSED, Row, append, finished, latest, review, share

_UNTESTED, _DIFFERING, _STATIC = "an untested line", "a differing input", "a static error"
_UNCHECKED = "a line in which the checks miss a seeded fault"


def measure(project: Project, given: Namespace) -> None:
    done, state = finished(given.out), given.work / f"{project.name}.state"
    seeding = [f"--seed-faults={given.seed_faults}"] if given.seed_faults else []
    for listed in project.rows():
        commit, case = listed["commit"], f"{project.name}/{listed['commit'][:10]}"
        is_wanted = any(part in case for part in given.only.split(",")) if given.only else case not in done
        if "fault" not in listed or not is_wanted:  # skipped, or the search has not reached it
            continue
        shutil.rmtree(state, ignore_errors=True)
        reset(project.root, commit)
        git(project.root, "reset", "-q", f"{commit}^")
        row = {"case": case, "set": project.set, "project": project.name, "fault": listed["fault"]}
        row |= review(project.root, state, project.check, given.flags)
        if listed["fault"]:
            plant(project.root, listed["fault"])
            row["faulty"] = review(project.root, state, project.check, [*given.flags, *seeding])
        append(given.out, row, project.root, given.work)
        shown = f"fault: {', '.join(ways_shown(row)) or 'not shown'}" if listed["fault"] else ""
        print(f"{case:26}{row['outcome']:28}{row['seconds']:6} s  {shown}", flush=True)


def ways_shown(row: Row) -> list[str]:
    fault, faulty = row["fault"], row["faulty"]
    if "error" in (row["outcome"], faulty["outcome"]):
        return []
    untested = [line for file in faulty["untested"] if file["path"] == fault["path"] for line in file["lines"]]
    ways = {
        _UNTESTED: fault["line"] in untested,
        _UNCHECKED: (fault["path"], fault["line"]) in _unchecked(faulty),
        _DIFFERING: _differences(faulty) - _differences(row),
        _STATIC: _static_errors(faulty) - _static_errors(row),
    }
    return [way for way, is_shown in ways.items() if is_shown]


def _unchecked(result: Row) -> set[tuple[str, int]]:
    return {(found["path"], found["line"]) for found in result["findings"] if found["rule"] == "weak-tests"}


def _differences(result: Row) -> set[tuple[str, str, str]]:
    return {(difference["place"], difference["input"], difference["after"]) for difference in result["differences"]}


def _static_errors(result: Row) -> set[str]:
    """The project's own tests pass, so whatever fails comes from a static checker."""
    return {*result["failing"], *(found["text"] for found in result["findings"] if found["rule"] == "static-error")}


def summary(rows: Sequence[Row]) -> Iterator[str]:
    outcomes = Counter(row["outcome"] for row in rows)
    yield f"{len(rows)} commits: " + ", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common())
    yield f"  unsafe: {share(outcomes['unsafe_invalid'], len(rows))}; failed: {share(outcomes['failed'], len(rows))}"
    ways = [set(ways_shown(row)) for row in rows if row["fault"]]
    yield f"  {len(ways)} with a fault, and {len(rows) - len(ways)} for which the tests missed none"
    every = [_UNTESTED, _DIFFERING, _STATIC, _UNCHECKED]
    for wanted in (*([way] for way in every), every[:2], every[:3], every):
        count = sum(not found.isdisjoint(wanted) for found in ways)
        yield f"  shown by {' or '.join(wanted)}: {share(count, len(ways))}"


def report(rows: Sequence[Row], *, details: bool) -> Iterator[str]:
    for name in sorted({row["set"] for row in rows}):
        part = [row for row in rows if row["set"] == name]
        yield from (f"{name.title()} projects", *summary(part))
        for project in sorted({row["project"] for row in part}):
            own = [row for row in part if row["project"] == project]
            refused = sum(row["outcome"] in REFUSED for row in own)
            shown = [bool({_UNTESTED, _DIFFERING} & {*ways_shown(row)}) for row in own if row["fault"]]
            yield f"  {project:14}{refused} of {len(own)} unsafe or failed, {sum(shown)} of {len(shown)} faults shown"
        for row in part:
            if row["outcome"] in (*REFUSED, "error"):
                yield f"{row['case']} {row['outcome']}: {row['reason']} {', '.join(row.get('failing', ())[:3])}"
            if details and row["fault"] and not ways_shown(row):
                place = "{path}:{line}, `{old}` to `{new}`".format(**row["fault"])
                yield f"{row['case']} not shown: {place} ({row['faulty']['outcome']})"
        yield ""


def main(arguments: Sequence[str] = ()) -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("checkouts", type=Path, nargs="*")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--only", metavar="PART,PART", help="beginnings of commit hashes")
    parser.add_argument("--seed-faults", type=float, metavar="SECONDS", help="for the reviews of faulty commits")
    parser.add_argument("--report", type=Path, nargs="+", metavar="FILE")
    parser.add_argument("--details", action="store_true", help="list the faults that were not shown")
    parser.add_argument("--work", type=lambda text: Path(text).resolve(), default=WORK / "review")
    words = list(arguments or sys.argv[1:])
    divider = words.index("--") if "--" in words else len(words)
    given = parser.parse_args(words[:divider], Namespace(flags=words[divider + 1 :]))
    if given.report:
        print(*report(list(latest(given.report).values()), details=given.details), sep="\n")
        return
    if not given.checkouts or not given.out:
        parser.error("name the checkouts, and a file for the results with --out")
    given.work.mkdir(parents=True, exist_ok=True)
    for checkout in given.checkouts:
        with FileLock(given.work / f"{checkout.resolve().name}.lock"):
            measure(project_at(checkout, given.work), given)


if __name__ == "__main__":
    main()
