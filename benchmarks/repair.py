"""Turn real issues into tasks for `residents bench`, each with its source release and a virtual environment.

python -m benchmarks.repair ROWS.jsonl --out TASKS.jsonl

A row has id, package, version, archive, sha256, issue, files, python, install, test_command and test_patch.
Each row's `pythonX.Y` must be on PATH. The test patch is hidden from the run, and applied only to judge it.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.releases import CACHE, rows_of, unpacked
from residents.episode.objects import digest_of


def environment(python: str, packages: Sequence[str]) -> Path:
    folder = CACHE.with_name("environments") / digest_of(repr((python, sorted(packages))).encode())[:8]
    if not (folder / "ready").exists():
        if not (program := shutil.which(f"python{python}")):
            sys.exit(f"python{python} is not on PATH. Install it, for example from conda-forge.")
        subprocess.run([program, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", "--disable-pip-version-check", *packages], check=True)
        (folder / "ready").touch()
    return folder


def patched(root: Path, patch: str) -> dict[str, str]:
    """The files that the patch writes, as it leaves them."""
    with TemporaryDirectory() as folder:
        for path in re.findall(r"^(?:--- a/|rename from )(.+?)\t?$", patch, re.MULTILINE):
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(root / path, Path(folder, path))
        subprocess.run(["git", "apply", "--whitespace=nowarn", "-"], cwd=folder, input=patch.encode(), check=True)
        files = (file for file in Path(folder).rglob("*") if file.is_file())
        return {file.relative_to(folder).as_posix(): file.read_bytes().decode() for file in files}


def task_of(row: Mapping[str, Any]) -> dict[str, Any]:
    root, activate = unpacked(row), environment(row["python"], row["install"]) / "bin/activate"
    command = f". {shlex.quote(str(activate))} && {row['test_command']}"
    return {
        "id": row["id"],
        "kind": "several files" if len(row["files"]) > 1 else "one file",
        "task": row["issue"],
        "repo": str(root),
        "check": command,
        "judge": command,
        "hidden": patched(root, row["test_patch"]),
        "gold": row["files"],
    }


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    given = parser.parse_args()
    lines = [json.dumps(task_of(row)) + "\n" for row in rows_of(given.rows)]
    given.out.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
