"""Run by the project's own Python: which of these names a module lacks, and which of its submodules have them.

Its arguments are the module and the names. It prints a line of JSON.
"""

import importlib
import json
import pkgutil
import sys
from contextlib import suppress

MOST_SUBMODULES = 40


def load(name: str) -> object:
    with suppress(Exception, SystemExit):
        return importlib.import_module(name)
    return None


def main(module: str, *names: str) -> None:
    found = importlib.import_module(module)
    missing = [name for name in names if not hasattr(found, name) and not load(f"{module}.{name}")]
    parts = {part.name for part in pkgutil.iter_modules(getattr(found, "__path__", []))}
    parts |= {name.rpartition(".")[2] for name in list(sys.modules) if name.rpartition(".")[0] == module}
    public = sorted(part for part in parts if not part.startswith(("_", "test", "conftest", "setup")))
    loaded = {f"{module}.{part}": load(f"{module}.{part}") for part in public[:MOST_SUBMODULES]}
    homes = {
        name: [home for home, candidate in loaded.items() if name in getattr(candidate, "__all__", ())]
        for name in missing
    }
    print("\n" + json.dumps(homes))


if __name__ == "__main__":
    main(*sys.argv[1:])
