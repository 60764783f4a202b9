"""What the writer of tests may know of a change: where its tests can go, the old code, and no new body."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.wording import clip
from residents.families.context import RunContext
from residents.families.editing.placing import comment_start
from residents.families.prompting import fenced
from residents.families.view import show_file
from residents.syntax.outline import Definition, language_of, outline_of
from residents.verify.changes import source_changes
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MANIFESTS = {"javascript": "package.json", "go": "go.mod", "rust": "Cargo.toml"}
_MANIFEST_CHARACTERS = 1_000
_NAMED_AS_TEST = re.compile(r"(?i)(?<!conf)test|spec")


def runnable_tests(context: RunContext, draft: Draft, likeliest: Sequence[str] = ()) -> list[str]:
    """The test files that the checks run, and those that the draft adds. The likeliest come first."""
    written = (path for path in draft.paths if _NAMED_AS_TEST.search(posixpath.basename(path)) and language_of(path))
    paths = {path for path in (*context.baseline.test_files, *written) if context.tree.current(path, draft)}
    by_words = (match.path for match in context.index.search("file", context.task.wording))
    ranked = dict.fromkeys([*likeliest, *draft.paths, *by_words, *sorted(paths)])
    return [path for path in ranked if path in paths and is_test(path)]


def home_of_tests(source: str, tests: Sequence[str], context: RunContext) -> str:
    """The one of `tests` that fits this source file, or else a new file. Empty if none can be told."""
    language, path = _family(source), PurePosixPath(source)
    fitting = [test for test in tests if _family(test) == language or not language]
    if language == "go":
        fitting = [test for test in fitting if posixpath.dirname(test) == posixpath.dirname(source)]
    if fitting:
        users = context.index.importers(source)
        return max(fitting, key=lambda test: (path.stem in posixpath.basename(test), test in users))
    folder = PurePosixPath(_manifest(source, context.tree)).parent / "tests"
    new = {
        "python": (folder if (context.tree.root / folder).is_dir() else folder.parent) / f"test_{path.stem}.py",
        "javascript": path.with_name(f"{path.stem}.test{path.suffix}"),
        "go": path.with_name(f"{path.stem}_test.go"),
        "rust": folder / f"{path.stem}_tests.rs",
    }
    return str(new.get(language, ""))


def show_test_file(path: str, context: RunContext, draft: Draft, room: int) -> str:
    """For a file that does not exist yet, the manifest shows the test runner and how code is imported."""
    if text := context.editor(path, draft).text:
        return show_file(path, text, room, (), (), context.task.wording)
    manifest = _manifest(path, context.tree)
    text = clip(source_of(manifest, context.tree, Draft()), _MANIFEST_CHARACTERS) if manifest else ""
    return "It does not exist yet, so send all of it." + (f" {manifest} is:\n{fenced(text)}" if text else "")


def show_old_code(path: str, places: Sequence[str], context: RunContext, base: Draft, room: int) -> str:
    names = [name for file, name in map(split_place, places) if file == path and name]
    text = source_of(path, context.tree, base)
    return f"{path}:\n{show_file(path, text, room, names, (), context.task.wording)}" if text.strip() else ""


def new_interface(tree: Tree, base: Draft, draft: Draft) -> str:
    """The signature and documentation of each definition that the draft adds or changes."""

    def parts() -> Iterator[str]:
        for changed in source_changes(tree, base, draft).definitions:
            path, name = split_place(changed.place)
            text = source_of(path, tree, draft)
            headers = (_header(path, text.split("\n"), found) for found in outline_of(path, text).find(name))
            state = "changed" if changed.old else "new"
            yield f"{changed.new} ({state})\n" + "\n".join(headers) if changed.new else f"{changed.old} is gone."

    return "\n\n".join(parts())


def _header(path: str, lines: list[str], definition: Definition) -> str:
    if definition.kind == "variable":
        return definition.contract or definition.signature
    if language_of(path) == "python":
        has_body_below = definition.header < definition.body <= definition.end
        return "\n".join(lines[definition.start - 1 : definition.body - 1]) if has_body_below else definition.signature
    start = comment_start("\n".join(lines), definition)
    return "\n".join([*lines[start - 1 : definition.start - 1], definition.signature])


def _manifest(path: str, tree: Tree) -> str:
    name = _MANIFESTS.get(_family(path))
    candidates = (str(folder / name) for folder in PurePosixPath(path).parents if name)
    return next((candidate for candidate in candidates if tree.read(candidate)), "")


def _family(path: str) -> str:
    return language_of(path).replace("typescript", "javascript")
