"""Runs the formatters and import sorters that a project has configured, on only the lines that a draft changes."""

import posixpath
import re
import shlex
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from residents.checks.interpreters import environments_of
from residents.checks.subprojects import SubProject
from residents.syntax.errors import syntax_error
from residents.syntax.outline import language_of
from residents.workspace.tree import Tree

_HOOKS = ".pre-commit-config.yaml"
_RUFF = "pyproject.toml ruff.toml .ruff.toml"
_WEB = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".css", ".scss")


@dataclass(frozen=True)
class Formatter:
    command: str  # the files follow
    suffixes: tuple[str, ...]
    files: str  # where it is configured
    sign: str = "."  # what one of them then holds


# Import sorters come first.
_FORMATTERS = (
    Formatter(
        "isort --filter-files",
        (".py",),
        f"pyproject.toml setup.cfg tox.ini .isort.cfg {_HOOKS}",
        r"^\[(tool[.:])?isort|^\[settings\]|id: isort",
    ),
    Formatter(
        "ruff check --force-exclude --select I --fix-only",
        (".py",),
        _RUFF,
        r"""select\s*=\s*\[[^]]*["'](I|I001|ALL)["']""",
    ),
    Formatter("black", (".py",), f"pyproject.toml {_HOOKS}", r"^\[tool\.black|id: black"),
    Formatter(
        "ruff format --force-exclude",
        (".py",),
        f"{_RUFF} {_HOOKS} Makefile tox.ini noxfile.py justfile",
        r"^\[(tool\.ruff\.)?format\]|ruff.{1,4}format",
    ),
    Formatter("prettier --write", _WEB, ".prettierrc* prettier.config.*"),
    Formatter("prettier --write", _WEB, "package.json", r'"prettier"\s*:'),
    Formatter("biome format --write --no-errors-on-unmatched", _WEB, "biome.json biome.jsonc"),
    Formatter("gofmt -w", (".go",), "go.mod"),
    Formatter("rustfmt --edition 2021", (".rs",), "rustfmt.toml .rustfmt.toml"),
    Formatter("clang-format -i", (".c", ".cc", ".cpp", ".h", ".hpp"), ".clang-format"),
)


def format_commands(tree: Tree, paths: Sequence[str], checks: Sequence[str]) -> Iterator[str]:
    """Each to be run from the root. A check that runs a formatter shows that it is the project's."""
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for folder in dict.fromkeys(map(posixpath.dirname, paths)):
        start = SubProject(tree, folder)
        for formatter in _FORMATTERS:
            own = [path for path in paths if posixpath.dirname(path) == folder and path.endswith(formatter.suffixes)]
            homes = (home for home in (start, *start.above) if own and _is_configured(formatter, home, checks))
            if home := next(homes, None):
                groups[formatter.command, home.folder] += own
    order = [formatter.command for formatter in _FORMATTERS]
    for command, folder in sorted(groups, key=lambda key: order.index(key[0])):
        home, (name, _, arguments) = SubProject(tree, folder), command.partition(" ")
        if program := _program(name, home):
            files = shlex.join(
                f"./{posixpath.relpath(path, folder or '.')}" for path in dict.fromkeys(groups[command, folder])
            )
            yield f"({home.command(f'{shlex.quote(program)} {arguments} {files}')})"


def near_changes(path: str, before: str, after: str, formatted: str) -> str:
    """`after`, with those of the formatter's changes that touch what differs from `before`."""
    lines, new = after.splitlines(keepends=True), formatted.splitlines(keepends=True)
    changed = [(start, end) for _, _, start, end in _differences(before.splitlines(keepends=True), lines)]
    hunks = _differences(lines, new)

    def is_near(hunk: tuple[int, int, int, int]) -> bool:
        is_blank = not "".join(lines[hunk[0] : hunk[1]]).strip()  # blank lines beside an edit belong to it
        return any(hunk[0] < end + is_blank and start < hunk[1] + is_blank for start, end in changed)

    # Where words move from one hunk to another, as sorted imports do, it is all of those hunks or none.
    moving = [hunk for hunk in hunks if _words(lines[hunk[0] : hunk[1]]) != _words(new[hunk[2] : hunk[3]])]
    taken = {*filter(is_near, hunks), *(moving if any(map(is_near, moving)) else ())}
    # A line that alone took the formatter's indentation would stand out from its block.
    shifted = {
        hunk
        for hunk in hunks
        if _depth(lines[hunk[0] : hunk[1]]) != _depth(new[hunk[2] : hunk[3]]) and hunk[0] < hunk[1]
    }
    taken -= shifted if shifted - taken else set()
    for start, end, new_start, new_end in sorted(taken, reverse=True):
        lines[start:end] = new[new_start:new_end]
    return after if language_of(path) and syntax_error(path, after, "".join(lines)) else "".join(lines)


def _differences(old: list[str], new: list[str]) -> list[tuple[int, int, int, int]]:
    """The differing line ranges. A block is split wherever both sides have had the same words so far."""
    found: list[tuple[int, int, int, int]] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        first, new_first = start, new_start
        while tag == "replace" and start < end and new_start < new_end:
            is_ahead = _words(old[first:start]).total() > _words(new[new_first:new_start]).total()
            if first == start:
                start, new_start = start + 1, new_start + 1
            elif is_ahead:
                new_start += 1
            else:
                start += 1
            is_closed = not "".join(new[new_start : new_start + 1]).lstrip().startswith((")", "]", "}"))
            if (
                is_closed
                and start < end
                and new_start < new_end
                and _words(old[first:start]) == _words(new[new_first:new_start])
            ):
                found.append((first, start, new_first, new_start))
                first, new_first = start, new_start
        found += [(first, end, new_first, new_end)] * (tag != "equal")
    return found


def _depth(lines: list[str]) -> str:
    first = next(filter(str.strip, lines), "")
    return first.removesuffix(first.lstrip())


def _words(lines: list[str]) -> Counter[str]:
    return Counter(re.findall(r"\w+", "".join(lines)))


def _is_configured(formatter: Formatter, home: SubProject, checks: Sequence[str]) -> bool:
    texts = [home.text(file.name) for pattern in formatter.files.split() for file in home.path.glob(pattern)]
    name = formatter.command.partition(" -")[0]
    is_checked = not home.folder and name != "ruff check" and any(re.search(rf"\b{name}\b", check) for check in checks)
    return is_checked or any(re.search(formatter.sign, text, re.MULTILINE) for text in texts)


def _program(name: str, home: SubProject) -> str:
    """The project's own version, or else the one on PATH."""
    homes = (home, *home.above)
    folders = [
        *(venv / "bin" for above in homes for venv in environments_of(above)),
        *(above.path / "node_modules/.bin" for above in homes),
    ]
    return next((str(folder / name) for folder in folders if (folder / name).is_file()), shutil.which(name) or "")
