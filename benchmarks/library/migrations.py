"""Two real migrations, each learnt from one project and then carried to five others by `residents batch`.

python -m benchmarks.library.migrations CHECKOUTS --out DIR --step learn --model CAPABLE
python -m benchmarks.library.migrations CHECKOUTS --out DIR --step recipe
python -m benchmarks.library.migrations CHECKOUTS --out DIR --step plain

CHECKOUTS has a clean git checkout for each line of migrations.jsonl, named by its `id` and installed by its `setup`.
The step `plain` gives the same model the task in words, with no recipe. Both have `--accept-unverified`. A project
passes if the change was applied, its own tests pass, and no code holds the old form.
"""

import json
import os
import re
import subprocess
import sys
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.library.running import HERE, Lines, model_flags, parser_for, share
from residents.syntax.lexer import without_comments

Row = dict[str, Any]


@dataclass(frozen=True)
class Migration:
    name: str
    teacher: str  # the project that it is learnt from
    files: str
    old_form: str
    task: str


MIGRATIONS = {
    "python": Migration(
        "utcnow",
        "pyjwt",
        "*.py",
        r"\b(?:datetime|dt)\.utcnow\(",  # a project may have a utcnow of its own
        "datetime.utcnow() is deprecated. Replace every call of it, in the tests too, and keep the behaviour. "
        "Python 2 need not be supported.",
    ),
    "javascript": Migration(
        "buffer",
        "base64url",
        "*.js",
        r"(?<![\w.$])Buffer\(",
        "Buffer() and new Buffer() are deprecated. Replace every use, in the tests too, and keep the behaviour.",
    ),
}


def residents(given: Namespace, *words: object, with_model: bool = True) -> int:
    flags = [word for name, value in model_flags(given).items() for word in (f"--{name.replace('_', '-')}", value)]
    variables = os.environ | {"RESIDENTS_HOME": str(given.out.resolve() / "home")}
    command = [sys.executable, "-m", "residents", *map(str, words), *(flags if with_model else ())]
    return subprocess.run(command, env=variables, check=False).returncode


def learn(given: Namespace, migration: Migration, project: Row) -> None:
    repo = ("--repo", given.checkouts / project["id"])
    residents(given, "run", migration.task, "--check", project["check"], "--no-apply", *repo)
    if not residents(
        given, "library", "learn", "--name", migration.name, "--scope", "user", "--accept-unverified", *repo
    ):
        residents(given, "library", "approve", f"recipe:{migration.name}", *repo, with_model=False)


def old_forms_in(root: Path, migration: Migration) -> int:
    listing = subprocess.run(["git", "ls-files", "-z", migration.files], cwd=root, capture_output=True, check=True)
    paths = filter(None, listing.stdout.decode().split("\0"))
    code = (without_comments(path, (root / path).read_text(errors="replace")) for path in paths)
    return sum(len(re.findall(migration.old_form, text)) for text in code)


def carry(given: Namespace, migration: Migration, projects: list[Row], lines: Lines) -> None:
    name = f"{migration.name}.{given.step}.{given.half}"
    tasks, out = given.out / f"{name}.jsonl", given.out / name
    wording = {"task": migration.task} if given.step == "plain" else {}
    rows = ({"id": p["id"], "repo": str(given.checkouts / p["id"]), "check": p["check"], **wording} for p in projects)
    tasks.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    recipe = () if wording else ("--recipe", migration.name)
    residents(given, "batch", tasks, "--out", out, "--workers", 1, "--max-minutes", 3, "--accept-unverified", *recipe)
    results = {row["id"]: row for row in Lines(out / "results.jsonl").rows}
    for project in projects:
        result, root = results.get(project["id"], {}), given.checkouts / project["id"]
        if "outcome" not in result or lines.has(step=given.step, id=project["id"]):
            continue
        is_green = not subprocess.run(
            project["check"], shell=True, cwd=root, capture_output=True, check=False
        ).returncode
        left = old_forms_in(root, migration)
        lines.add(
            step=given.step,
            half=project["half"],
            id=project["id"],
            passes=result["applied"] and is_green and not left,
            tests_pass=is_green,
            left=left,
            calls=result["usage"]["calls"],
            **{key: result[key] for key in ("outcome", "applied", "seconds")},
        )
        if result["applied"]:
            residents(given, "undo", "--repo", root, with_model=False)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("checkouts", type=lambda path: Path(path).resolve())
    parser.add_argument("--step", choices=("learn", "recipe", "plain"), required=True)
    parser.add_argument("--language", choices=MIGRATIONS, action="append")
    parser.add_argument("--half", choices=("unseen", "development"), default="unseen")
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    lines, projects = Lines(given.out / "migrations.jsonl"), Lines(HERE / "migrations.jsonl")
    for language in given.language or MIGRATIONS:
        migration = MIGRATIONS[language]
        if given.step == "learn":
            learn(given, migration, projects.where(id=migration.teacher)[0])
        else:
            chosen = projects.where(language=language, half=given.half)
            carry(given, migration, [project for project in chosen if project["id"] != migration.teacher], lines)
    if rows := lines.where(step=given.step, half=given.half):
        print(f"{given.step}: {share([row['passes'] for row in rows])}")


if __name__ == "__main__":
    main()
