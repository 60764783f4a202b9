"""Which checks a change can affect, and which of its files no check covers."""

import posixpath
import re
from collections.abc import Collection, Sequence

from residents.checks.subprojects import folder_of, owner_among
from residents.domain.evidence import CheckRun, Evidence
from residents.domain.paths import is_document, is_test
from residents.index.index import Index
from residents.syntax.lexer import is_code
from residents.syntax.outline import language_of
from residents.verify.baseline import Baseline
from residents.workspace.draft import Draft

_IMPORT_HOPS = 2
_FAMILIES = {"typescript": "javascript", "cpp": "c", ".kt": "java", ".scala": "java", ".vue": "javascript"}
_PACKAGE_NAME = re.compile(r"""^\s*(?:"name"\s*:|name\s*=|module)\s*["']?([\w@./-]+)""", re.MULTILINE)


def affected_tests(draft: Draft, baseline: Baseline, index: Index) -> set[str]:
    """The targets' test files, and those that import a changed file or its users. Empty if that is most tests."""
    suite = {result.path for result in baseline.evidence.results.values() if result.kind in ("test", "collection")}
    affected = {target.path for target in baseline.targets} & suite
    near = set(draft.paths)
    for _ in range(_IMPORT_HOPS):
        near |= {user for path in near if not is_test(path) for user in index.importers(path)}
        if len(wider := affected | (near & suite)) > len(suite) / 2:
            break
        affected = wider
    return affected if len(affected) <= len(suite) / 2 else set()


def unaffected_runs(draft: Draft, baseline: Evidence, index: Index) -> dict[str, CheckRun]:
    """The baseline's runs of sub-projects that the draft neither changes nor affects through a dependency."""
    folders = {folder_of(run.command) for run in baseline.runs}
    affected = {owner_among(folders, path) or "" for path in draft.paths if not is_document(path)}
    if len(folders) < 2 or "" in affected or not affected:
        return {}
    waiting = list(affected)
    for folder in waiting:
        manifests = (
            index.text(f"{folder}/{name}") for name in ("package.json", "pyproject.toml", "go.mod", "Cargo.toml")
        )
        names = {posixpath.basename(folder), *(name for text in manifests for name in _PACKAGE_NAME.findall(text)[:1])}
        users = {user for name in names for user in index.mentions(name)}
        users |= {user for path in draft.paths for user in index.importers(path)}
        found = {owner_among(folders, user) for user in users if not is_document(user)} - {None, *waiting}
        waiting += sorted(map(str, found))
    return {run.command: run for run in baseline.runs if folder_of(run.command) not in {"", *waiting}}


def uncovered_files(
    draft: Draft, runs: Sequence[CheckRun], compiled: Collection[str], *, has_evidence: bool
) -> tuple[str, ...]:
    """Changed code in a language that no check has a test for. A check that lists no tests may cover anything."""
    code = [path for path in draft.paths if draft.changes[path].after and is_code(path) and _family(path) != "shell"]
    uncovered = [
        path for path in code if language_of(path) not in compiled and not any(_may_cover(run, path) for run in runs)
    ]
    # If a test was fixed and only such files changed, that test must run them.
    return () if has_evidence and uncovered == code else tuple(uncovered)


def _may_cover(run: CheckRun, path: str) -> bool:
    tested = {_family(result.path) for result in run.results if result.kind in ("test", "collection")}
    return not tested or "" in tested or _family(path) in tested


def _family(path: str) -> str:
    language = language_of(path) or (posixpath.splitext(path)[1] if is_code(path) else "")
    return _FAMILIES.get(language, language)
