"""How one file names another, and what becomes of those names when files move."""

import re
from collections.abc import Iterator, Mapping
from posixpath import basename, dirname, join, normpath, relpath, splitext

from residents.refactor.codebase import Codebase
from residents.refactor.javascript.origins import resolve
from residents.refactor.javascript.scopes import is_script
from residents.refactor.prose import stem_of
from residents.refactor.source import Source, Splice

_SUFFIX = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_COMPILED = {".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}
_LOADS = re.compile(
    r"""(?:\b(?:from|import|module)\s*|\b(?:import|require|require\.resolve|meta\.resolve|\w*[mM]ock\w*|\w+Actual)"""
    r"""(?:<.*>)?\(\s*(?:/\*.*\*/\s*)?|"(?:main|module|types|typings|browser)":\s*)["'`]$"""
)
_SETTINGS = re.compile(r"(?:[tj]sconfig.*|package)\.json")
_LISTED = re.compile(rb'"(?:include|exclude|files|workspaces|rootDirs?|baseUrl)":\s*(\[[^]]*\]|"[^"]*")')
# A path from the file's own folder, whether or not it is a module.
_FROM_HERE = re.compile(
    rb"""new URL\(\s*["'`]([\w./-]+)["'`],\s*import\.meta\.url|<reference path=["']([\w./-]+)"""
    rb"""|(?:__dirname|import\.meta\.dirname)(?:,\s*["'`]|\s*\+\s*["']/|\}/)([\w.][\w./-]*)"""
    rb"""|(?:import\(\s*`|require\(\s*`|\.glob\(\s*["']|require\(\s*["'](?=[^"']*["']\s*\+))(\.[\w./-]*/)"""
)


def relative(path: str, importer: str) -> str:
    written = relpath(path or ".", dirname(importer) or ".")
    return written if re.match(r"\.\.?(/|$)", written) else f"./{written}"


def specifier(importer: str, path: str, example: str, example_path: str) -> str:
    """How a file names `path`, in the style in which `example` names `example_path`."""
    prefix, root = _alias(example, example_path)
    new = _as_written(path, example_path, example)
    if prefix and new.startswith(root) and new != root.rstrip("/"):
        return prefix + new.removeprefix(root)
    if basename(path).startswith("index."):
        return relative(new, importer) + "/" * example.endswith("/")
    return f"{relative(dirname(new), importer)}/{basename(new)}"  # a folder may have the same name


def _alias(written: str, path: str) -> tuple[str, str]:
    """`@/` and `src/` where `@/price` is `src/price.ts`. A path from `baseUrl` has no prefix, which is `""`."""
    plain = _as_written(path, path, written)
    starts = [0, *(match.end() for match in re.finditer("[/#~@]", written))]
    shared = next((start for start in starts if f"/{plain}".endswith(f"/{written[start:]}")), None)
    if written.startswith(".") or shared is None:
        return "", ""
    return written[:shared], plain.removesuffix(written[shared:])


def _as_written(path: str, example_path: str, example: str) -> str:
    """A path with or without its suffix and its `index`, as the example has its own."""
    stem, suffix = _SUFFIX.sub("", path), splitext(path)[1]
    if example.endswith(basename(example_path)) or (stem == path and splitext(example_path)[1] != suffix):
        return path
    if _SUFFIX.search(example):
        return stem + _COMPILED.get(suffix, suffix)
    if suffix in (".mjs", ".cjs") and splitext(example_path)[1] != suffix:
        return path
    stem = stem.removesuffix(".json")
    return dirname(stem) if basename(stem) == "index" and not example.endswith("index") else stem


def follow_files(codebase: Codebase, old: str, moves: Mapping[str, str]) -> None:
    moved = [path for path in moves if not path.endswith((".py", ".pyi"))]
    words = {basename(old), stem_of(old), basename(old).partition(".")[0]} - {""} if moved else set[str]()
    users = {path for word in words for path in codebase.holding(word)}
    users |= {user for path in moved for user in codebase.index.importers(path)} | {*codebase.draft.paths}
    for path in sorted({*filter(codebase.may_edit, users & codebase.paths), *moved} if moved else ()):
        source = codebase.source(path)
        if not path.endswith(".py") and (splices := list(respecified(codebase, source, moves, old))):
            codebase.splice(source, splices)


def respecified(codebase: Codebase, source: Source, moves: Mapping[str, str], old: str = "") -> Iterator[Splice]:
    """Its imports after files have moved. `old` is the folder that moves, if one does."""
    home = moves.get(source.path, source.path)
    for start, end in source.search(r"""(?<=["'`])[\w@~#$.][\w@~$.+/\[\]-]*(?=["'`?])"""):
        written, before = source.between(start, end), source.between(max(0, start - 200), start)
        if not _LOADS.search(before) or re.match(r"""["']\s*\+""", source.after(end)):
            continue
        is_manifest = basename(source.path) == "package.json"
        if is_manifest and splitext(written)[1]:  # it follows as any path that is written out
            continue
        path = resolve(codebase, source.path, f"./{written}" if is_manifest else written)
        if written.startswith(".") and not path and home != source.path:  # built, or ignored by git
            yield from _from_here(source, start, end, home, moves, old)
        elif path and (path in moves or (home != source.path and written.startswith("."))):
            new = _after_move(written, path, moves.get(path, path), source.path, home, old)
            yield Splice(start, end, new if written.startswith(".") or not is_manifest else new.removeprefix("./"))
    for match in (
        _LISTED.finditer(source.data) if _SETTINGS.fullmatch(basename(source.path)) and home == source.path else ()
    ):
        for name in re.finditer(rb'(?<=")[\w.-]+(?=")', match[1]):
            yield from _from_here(source, match.start(1) + name.start(), match.start(1) + name.end(), home, moves, old)
    for match in _FROM_HERE.finditer(source.data) if is_script(source.path) else ():
        yield from _from_here(source, *match.span(match.lastindex or 0), home, moves, old)


def _after_move(written: str, path: str, new: str, importer: str, home: str, old: str) -> str:
    if written.startswith(".") or basename(importer) == "package.json":
        is_same = relative(path, importer) == relative(new, home)
        return written if is_same else specifier(home, new, written, path)
    prefix, root = _alias(written, path)
    # The settings that define a package's name or a whole alias follow the move themselves.
    if not (prefix or root or f"/{_SUFFIX.sub('', path)}".startswith(f"/{written}")) or (
        old and root.startswith(f"{old}/")
    ):
        return written
    plain = _as_written(new, path, written)
    return prefix + plain.removeprefix(root) if plain.startswith(root) else specifier(home, new, written, path)


def _from_here(source: Source, start: int, end: int, home: str, moves: Mapping[str, str], old: str) -> list[Splice]:
    written = source.between(start, end)
    target = new = normpath(join(dirname(source.path), written))
    if target in moves:
        new = moves[target]
    elif old and old not in moves and f"{target}/".startswith(f"{old}/"):
        inside, there = next(pair for pair in moves.items() if pair[0].startswith(f"{old}/"))
        new = there.removesuffix(inside.removeprefix(old)) + target.removeprefix(old)
    if relative(new, home) == relative(target, source.path) or written.startswith("/"):
        return []
    text = relative(new, home) + "/" * written.endswith("/")
    return [Splice(start, end, text if written.startswith(".") else text.removeprefix("./"))]
