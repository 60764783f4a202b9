"""Writes what a test runner does, one JSON object a line, so that a killed runner leaves all that it knew."""

from __future__ import annotations

import json
import os
import sys
import traceback
from json import dumps  # bound now: a test may patch it
from pathlib import Path
from typing import Any

from .tracer import Tracer

SWITCH = "RESIDENTS_PROBE"  # the exchange folder; unset while a runner runs, so that the runners it starts are silent
PYTEST_OPTIONS = "RESIDENTS_PYTEST_OPTIONS"  # our part of PYTEST_ADDOPTS
OTHER_COPY = "another copy is tested: the check imports"
MOST_CHARACTERS = 4000


class Recorder:
    def __init__(self, folder: str, runner: str) -> None:
        settings = json.loads(Path(folder, "probe.json").read_bytes())
        self.folder = folder
        self.root: str = settings["root"]
        self.only: frozenset[str] = frozenset(settings["only"])
        self._packages: dict[str, str] = settings["packages"]
        self._since = Path(folder, "probe.json").stat().st_mtime
        self._hidden: dict[str, str] = {}
        self._paths: dict[str, str] = {}
        stem = f"{runner}-{os.urandom(8).hex()}"
        self._file = Path(folder, f"{stem}.jsonl").open("ab", buffering=0)  # noqa: SIM115
        spill = Path(folder, f"{stem}.calls") if settings["trace"] else None
        self.tracer = Tracer(self.relative, spill, settings["lines_of"])

    @staticmethod
    def claim(runner: str) -> Recorder | None:
        """A recorder for the outermost runner, and None for one that a test started."""
        if not os.environ.get(SWITCH) or "PYTEST_CURRENT_TEST" in os.environ:
            return None
        recorder = Recorder(os.environ[SWITCH], runner)
        recorder._hidden = {name: os.environ.pop(name) for name in (SWITCH, "PYTEST_ADDOPTS") if name in os.environ}
        theirs = recorder._hidden.get("PYTEST_ADDOPTS", "").replace(os.environ.get(PYTEST_OPTIONS, ""), "").strip()
        if theirs:
            os.environ["PYTEST_ADDOPTS"] = theirs
        return recorder

    def close(self, *, finished: bool) -> None:
        self.tracer.close()
        self._note_other_copies()
        if finished:
            self.write("finished")
        self._file.close()
        os.environ.update(self._hidden)

    def _note_other_copies(self) -> None:
        """Of the project's own packages. One that the check itself has just installed is made from the tree."""
        for name, own in self._packages.items():
            file = vars(sys.modules[name]).get("__file__") if type(sys.modules.get(name)) is type(sys) else None
            if not isinstance(file, str) or not Path(file).is_file() or Path(file).stat().st_ctime >= self._since:
                continue
            path = self.relative(file)
            is_library = "-packages/" in file or file.startswith(sys.base_prefix + "/lib/python")
            is_package = own.endswith("__init__.py")
            is_copy = is_package == file.endswith("__init__.py") and (is_package or not is_library)
            if is_copy and ("-packages/" in file or (path.startswith("../") and not is_library)):
                self.write("outcome", id=own, status="failed", message=f"{OTHER_COPY} {name} from {file}")

    def write(self, event: str, **fields: Any) -> None:
        self._file.write(dumps({"event": event, **fields}, ensure_ascii=False).encode("utf-8", "replace") + b"\n")

    def began(self, test: str) -> None:
        self.write("began", id=test)
        self.tracer.restart()
        if f"{__package__}.watcher" in sys.modules:
            sys.modules[f"{__package__}.watcher"].next_test()

    def relative(self, filename: str) -> str:
        """From the root; a file outside it begins with `..`."""
        if filename not in self._paths:
            self._paths[filename] = os.path.relpath(os.path.realpath(filename), self.root)
        return self._paths[filename]

    def wants(self, test: str) -> bool:
        """Whether it was asked for: by its id, or by its file, class or name without parameters."""
        prefixes = (test[:index] for index, letter in enumerate(test) if letter in "/:[")
        return not self.only or test in self.only or not self.only.isdisjoint(prefixes)

    def failure(self, error: BaseException, label: str = "") -> dict[str, Any]:
        """The message and frames of an exception, and of the first one that led to it."""
        origin = [cause for cause in causes(error)[1:] if not _is_pytests_own(cause)][-1:]
        message = label + "\ncaused by ".join(map(_words, [error, *origin]))
        places: list[tuple[str, int, str]] = []
        for raised in [error, *origin]:
            for frame, line in traceback.walk_tb(raised.__traceback__):
                places.append((frame.f_code.co_filename, line or 0, frame.f_code.co_name))
            if isinstance(raised, SyntaxError) and raised.filename:
                places.append((str(raised.filename), raised.lineno or 1, "<module>"))
        frames = [(self.relative(filename), line, function) for filename, line, function in dict.fromkeys(places)]
        return {"message": message, "frames": frames}


def causes(error: BaseException) -> list[BaseException]:
    """The exception, then what led to it; for a group, its first member."""
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and all(link is not seen for seen in chain):
        chain.append(link)
        if type(link).__name__.endswith("ExceptionGroup"):
            link = next(iter(getattr(link, "exceptions", ())), None)
        else:
            link = link.__cause__ if link.__suppress_context__ else link.__context__
    return chain


def _is_pytests_own(error: BaseException) -> bool:
    return any(
        "/_pytest/" in frame.f_code.co_filename for frame, _ in list(traceback.walk_tb(error.__traceback__))[-1:]
    )


def _words(error: BaseException) -> str:
    try:
        text = str(error.msg if isinstance(error, SyntaxError) else error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text[:MOST_CHARACTERS]}" if text else type(error).__name__
