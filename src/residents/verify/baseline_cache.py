"""The last slow baseline, kept while the tree and its toolchain stay as they are."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from residents.domain.evidence import CheckRun, Evidence
from residents.episode.objects import digest_of, write_whole
from residents.episode.secrets import MASK, Secrets
from residents.verify.execute import has_ended, total_seconds
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_FORMAT = 1
# A database or a clock can change a result unseen, so only what is slow to repeat is kept, and not for long.
WORTH_KEEPING_SECONDS = 5
_FRESH_SECONDS = 3600
_STORED = TypeAdapter(tuple[str, Evidence])


class BaselineCache:
    def __init__(self, path: Path, commands: Sequence[str], conditions: str, secrets: Secrets) -> None:
        """`conditions` is whatever else a result depends on, such as the sandbox and its grants."""
        self.keeps_quick = False  # also a baseline that is cheap to repeat
        self._path = path
        self._commands = commands
        self._conditions = conditions
        self._secrets = secrets

    def key(self, tree: Tree) -> str:
        parts = [_FORMAT, self._commands, self._conditions, tree.snapshot().digest, self._toolchain(tree)]
        parts.append(tree.over_disk(Draft()).digest)
        return digest_of(json.dumps(parts).encode())

    def get(self, key: str) -> Evidence | None:
        with suppress(OSError, ValueError):
            stored_key, evidence = _STORED.validate_json(self._path.read_bytes())
            is_fresh = time.time() - self._path.stat().st_mtime < _FRESH_SECONDS
            if stored_key == key and is_fresh and self._is_worth_keeping(evidence):
                return evidence
        return None

    def put(self, key: str, evidence: Evidence) -> None:
        if has_ended(evidence) and self._is_worth_keeping(evidence):
            text = _STORED.dump_json((key, evidence)).decode()
            if self._secrets.mask(text) == text:
                write_whole(self._path, text.encode())

    def put_applied(self, tree: Tree, runs: Mapping[str, CheckRun]) -> None:
        """After a draft is applied, its runs (by command) become the baseline of the new tree."""
        if runs.keys() >= set(self._commands) and not MASK.search(repr(runs)):
            self.put(self.key(tree), Evidence(tuple(runs[command] for command in self._commands)))

    def _is_worth_keeping(self, evidence: Evidence) -> bool:
        return self.keeps_quick or total_seconds(evidence) >= WORTH_KEEPING_SECONDS

    def _toolchain(self, tree: Tree) -> list[tuple[str, int]]:
        """Installing a package changes the time of one of these folders."""
        programs = [Path(folder) for folder in os.get_exec_path()]
        programs += [Path(word).parent for command in self._commands for word in command.split() if "/bin/" in word]
        packages = [found for folder in programs for found in (tree.root / folder).parent.glob("lib/python*/site-*")]
        places = [*programs, *packages, *(tree.root / name for name in tree.ignored() if "cache" not in name)]
        return [(str(place), place.stat().st_mtime_ns) for place in places if place.exists()]
