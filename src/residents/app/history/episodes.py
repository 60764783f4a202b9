"""A stored run as a report or an exported package, and checking such a package again on another checkout."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from residents.app.checks import open_checks, refuse_doubtful_checks
from residents.app.history.history import History
from residents.app.project import Project
from residents.app.setup.setting_sources import load_settings
from residents.domain.effects import SideEffects
from residents.domain.errors import SetupError
from residents.domain.task import Task
from residents.domain.verdict import Outcome, Verdict
from residents.domain.wording import listed
from residents.episode.log import Listener
from residents.episode.objects import digest_of
from residents.report.change import adds_masks, masked_patch, unmasked_patch
from residents.report.derive import episode_of
from residents.report.episode import Episode
from residents.report.package import AlteredError, Package
from residents.verify.requirements import Requirements
from residents.workspace.checkpoints import LARGEST_FILE
from residents.workspace.disk import is_direct, read_file
from residents.workspace.draft import Draft, File
from residents.workspace.patching import patched

_STRENGTH = {Outcome.UNSAFE: 0, Outcome.FAILED: 1, Outcome.UNVERIFIED: 2, Outcome.VERIFIED: 3, Outcome.ASSISTED: 3}


def episode(project: Project, history: History) -> Episode:
    return episode_of(history.log, history.timed, history.draft, history.secrets(project))


def package(project: Project, history: History) -> Package:
    return Package(
        episode(project, history), masked_patch(history.draft, history.secrets(project), history.started.folder)
    )


def save_report(history: History, text: str, out: Path | None = None) -> Path:
    """By default beside the run's log. It overwrites an earlier report, but no other file."""
    out = out or history.log.folder / "report.html"
    earlier = out.read_bytes() if out.is_file() else b""
    if out.is_dir() or (earlier.strip() and not re.search(rb"Residents( \xc2\xb7)? run `?\d{8}-", earlier)):
        raise SetupError(f"{out} exists, and is no report.", "Name another file with --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(text, encoding="utf-8", errors="backslashreplace")
    return out


@dataclass(frozen=True)
class Reverification:
    claimed: Outcome | None
    verdict: Verdict | None  # None: there was no patch to try
    notes: list[str]

    @property
    def is_confirmed(self) -> bool:
        """A run may have had doubts that need a model, so to do better here is no contradiction."""
        return not self.verdict or _STRENGTH.get(self.verdict.outcome, 0) >= _STRENGTH.get(
            self.claimed or Outcome.UNSAFE, 0
        )


async def reverify(project: Project, given: Package, flags: Mapping[str, Any], *listeners: Listener) -> Reverification:
    """Nothing is written to the tree, and no run is stored."""
    with suppress(*([AlteredError] if adds_masks(given.patch) else [])):
        reverified = await _reverify(project, given, flags, *listeners)
        if reverified.is_confirmed or not adds_masks(given.patch):
            return reverified
    cause = "The patch adds text that was masked as a secret, and does not hold up without it."
    raise SetupError(cause, "Try it by hand: `residents diff`, where the run was made, gives it unmasked.")


async def _reverify(project: Project, given: Package, flags: Mapping[str, Any], *listeners: Listener) -> Reverification:
    record, claimed = given.episode.task, given.episode.outcome.outcome
    if not given.patch:
        return Reverification(claimed, None, [])
    settings = load_settings(project, {"check": record.checks, **flags})
    draft, notes = _draft_of(project, given)
    task = Task(record.text, record.kind, record.files, record.hints, record.earlier, (), record.allow_test_changes)
    read = {asked.text for asked in record.spec.requirements} if record.spec else set[str]()
    stated = [
        asked for asked in record.requirements if ("::" in asked.check or not asked.check) and asked.text not in read
    ]
    with project.temporary_log(*listeners) as log:
        async with open_checks(project, settings, task, log) as checks:
            if checks.sandbox and "check" not in flags:
                refuse_doubtful_checks(checks.sandbox, settings, "Read it, and name one that you trust with --check.")
            verifier = await checks.verifier_without_model(SideEffects(), record.spec)
            return Reverification(
                claimed, await verifier.judge(draft, Requirements(verifier.spec, tuple(stated))), notes
            )


def _draft_of(project: Project, given: Package) -> tuple[Draft, list[str]]:
    listing, commit = given.episode.entropy.files, given.episode.task.commit
    files = {file.path: file for file in listing if not file.is_withheld}
    found = {path: _read(project.tree.root, path) for path in files}
    sums = {path: file and digest_of(file.data) for path, file in found.items()}
    other = [path for path, change in files.items() if change.before != "" and sums[path] != change.before]
    remedy = f"Use a checkout of {f'commit {commit[:12]}' if commit else 'the project'} as it was before the run."
    if (folder := given.episode.task.folder) != project.tree.prefix:
        remedy += f" The project is its folder {folder or '.'}: name that with --repo."
    if other and all(sums[path] == files[path].after for path in other):
        raise SetupError("This checkout holds the change already, so nothing can be seen to fail before it.", remedy)
    originals = {path: file for path, file in found.items() if file}
    try:
        draft = patched(originals, unmasked_patch(given.patch, originals.values()), folder)
    except SetupError as error:
        raise SetupError(error.cause, remedy) from error
    made = {path: change.after and digest_of(change.after.data) for path, change in draft.changes.items()}
    wrong = [p for p in made if p not in files or (p not in other and files[p].after not in ("", made[p]))]
    if wrong:
        raise AlteredError(f"The patch does not give {listed(wrong)} as the run left it.", "Export the run again.")
    notes = [f"This checkout has another version of {listed(other)} than the run began with."] if other else []
    if withheld := [file.path for file in listing if file.is_withheld]:
        notes.append(f"The patch leaves out {listed(withheld)}, for the secrets in it.")
    return draft, notes


def _read(root: Path, path: str) -> File | None:
    if "\0" in path or {"", ".", "..", ".git"} & {*path.lower().split("/")} or not is_direct(root / path):
        raise AlteredError(f"The package names {path!r}, which is no plain path in the project.")
    return read_file(root / path, LARGEST_FILE)
