"""A patch as a draft. Git applies it, in a folder that holds only the files concerned."""

import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path

from residents.domain.errors import SetupError
from residents.workspace.draft import Draft, File, between
from residents.workspace.git import error_output, run_git

_LINK = re.compile(rb"^(?:new file mode|new mode|index \S+) 1[26]0000$", re.MULTILINE)


def patched(originals: Mapping[str, File], patch: bytes, prefix: str) -> Draft:
    """The paths in the patch begin with `prefix`, and those of the files do not."""
    if _LINK.search(patch):
        raise SetupError("The patch creates a link or a submodule, which Residents cannot check.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        for path, file in originals.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(file.data)
            (folder / path).chmod(file.mode | 0o600)
        # With no repository and no settings of the user's, git converts no line endings.
        plain = {
            "GIT_CEILING_DIRECTORIES": str(folder.parent),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        done = run_git(
            folder, "apply", "--whitespace=nowarn", f"-p{prefix.count('/') + 1}", data=patch, variables=plain
        )
        if done.returncode:
            raise SetupError(f"The patch does not apply: {' '.join(error_output(done).split())}.")
        results = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
        after = {path: _as_file(place, originals.get(path)) for path, place in results.items()}

    def inside(path: bytes) -> str:
        return os.fsdecode(path).removeprefix(prefix)

    moves = dict(re.findall(rb"^rename from ([^\"\n]+)\nrename to (.+)$", patch, re.MULTILINE))
    return between(originals, after, {inside(new): inside(old) for old, new in moves.items()})


def _as_file(place: Path, original: File | None) -> File:
    may_run = bool(place.stat().st_mode & 0o100)
    is_same = original and bool(original.mode & 0o100) == may_run
    return File(place.read_bytes(), original.mode if original and is_same else 0o755 if may_run else 0o644)
