"""An installed package's own documentation, at the version that the project has now. Nothing of it is run."""

import json
import os
import re
import shutil
from contextlib import suppress
from importlib.metadata import Distribution, distributions
from pathlib import Path

from residents.domain.paths import is_test
from residents.families.docs.collection import LocalFiles, files_under
from residents.families.docs.formats import is_readable
from residents.families.specialist import UnreachableError
from residents.models.backends.wire import text_at


def installed_package(name: str, root: Path) -> LocalFiles:
    if re.fullmatch(r"(@[\w.-]+/)?\w[\w.-]*", name) and (files := _of_python(name, root) or _of_node(name, root)):
        return files
    remedy = "Give the name that it is installed by, and activate its environment unless that is .venv."
    raise UnreachableError(f"The package {name} is not installed for this project.", remedy)


def _of_python(name: str, root: Path) -> LocalFiles | None:
    programs = filter(None, map(shutil.which, ("python3", "python")))
    active = filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX")))
    installations = (Path(program).parents[1] for program in programs)
    for home in [root / ".venv", root / "venv", *map(Path, active), *installations]:
        folders = [str(folder) for folder in sorted(home.glob("lib/python3*/*-packages"))]
        for found in distributions(name=name, path=folders):
            return LocalFiles(_documents_of(found), f"{found.name} {found.version}")
    return None


def _documents_of(package: Distribution) -> dict[str, Path]:
    files: dict[str, Path] = {}
    for file in package.files or ():
        name, is_metadata = file.as_posix(), file.parts[0].endswith(("-info", ".."))
        is_wanted = is_readable(name) or (file.suffix in (".py", ".pyi") and not is_test(name))
        if file.name in ("METADATA", "PKG-INFO") if is_metadata else is_wanted:
            files[name] = Path(str(file.locate()))
    return files


def _of_node(name: str, root: Path) -> LocalFiles | None:
    for folder in (above / "node_modules" / name for above in (root, *root.parents)):
        with suppress(OSError, ValueError):
            version = text_at(json.loads((folder / "package.json").read_bytes()), "version")
            files = files_under(folder.resolve(), lambda file: is_readable(file) or file.endswith(".d.ts"))
            return LocalFiles(dict(files), f"{name} {version}")
    return None
