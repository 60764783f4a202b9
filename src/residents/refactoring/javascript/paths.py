"""How one file names another, and what becomes of those names when files move."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from posixpath import basename, dirname, join, normpath, relpath, splitext

from residents.refactoring.codebase import Codebase
from residents.refactoring.javascript.origins import SUFFIX, Origins, is_built, resolve
from residents.refactoring.javascript.scopes import Script, is_script
from residents.refactoring.prose import stem_of
from residents.refactoring.source import Source, Splice, is_comment
from residents.syntax.languages.javascript_modules import JavaScriptModules
from residents.syntax.languages.layout import settings_for

_COMPILED = {".ts": ".js", ".tsx": ".js", ".mts": ".mjs", ".cts": ".cjs"}
_LOADS = re.compile(
    r"""(?:\b(?:from|import|module)\s*|\b(?:import|require|require\.resolve|meta\.resolve|\w*[mM]ock\w*|\w+Actual)"""
    r"""(?:<.*>)?\(\s*(?:/\*.*\*/\s*)?|"(?:main|module|types|typings|browser)":\s*)["'`]$"""
)
_COMPUTED = re.compile(rb"""\b(?:import|require|meta\.glob)\(\s*["'`](\.\.?/[^"'`\n]*)["'`](\s*\+)?""")
_SETTINGS = re.compile(r"(?:[tj]sconfig.*|package)\.json")
_LISTED = re.compile(rb'"(?:include|exclude|files|workspaces|rootDirs?|baseUrl)":\s*(\[[^]]*\]|"[^"]*")')
_BARE_NAME = re.compile(rb'(?<=")[\w.-]+(?=")')
# A path from the file's own folder, whether or not it is a module.
_FROM_HERE = re.compile(
    rb"""new URL\(\s*["'`]([\w./-]+)["'`],\s*import\.meta\.url|<reference path=["']([\w./-]+)"""
    rb"""|(?:__dirname|import\.meta\.dirname)(?:,\s*["'`]|\s*\+\s*["']/|\}/)([\w.][\w./-]*)"""
    rb"""|(?:import\(\s*`|require\(\s*`|\.glob\(\s*["']|require\(\s*["'](?=[^"']*["']\s*\+))(\.[\w./-]*/)"""
)
_OWN_FOLDER = r"\b__dirname\b|import\.meta\.dirname|dirname\((?:__filename|[\w.(]*import\.meta\.(?:url|filename))"
_OWN_FILE = r"\b__filename\b|import\.meta\.(?:url|filename)|require\.main\b|import\.meta\.main"
# Frameworks find these files by their place, and their exports by name.
_BY_CONVENTION = re.compile(
    r"(?:^|/)(?:(?:pages|app|routes|api|functions)/|(?:middleware|instrumentation|hooks|gatsby-\w+|gulpfile)\.[^/]+$)"
    r"|\.(?:config|stories)\.\w+$"
)


def location_reads(source: Source, *, is_other_folder: bool, is_other_file: bool) -> list[int]:
    """Where code reads its own folder or file name. Joins with a literal path are left out, as they are updated."""
    joined = [match.span() for match in _FROM_HERE.finditer(source.data)]
    patterns = [_OWN_FOLDER] * is_other_folder + [_OWN_FILE] * is_other_file
    return [
        start
        for pattern in patterns
        for start, end in source.search(pattern)
        if not any(first <= start < last for first, last in joined)
        and not is_comment(source.node_at(start, end))
        and not re.search(r"\b__(?:dir|file)name\s*=", source.before(start) + source.after(start)[:12])
        and not source.before(start).endswith("createRequire(")
    ]


def ask_about_convention(origins: Origins, path: str, name: str) -> None:
    """Asks whether a framework loads an export that is about to be moved or renamed."""
    if _BY_CONVENTION.search(path) and not origins.loads(path):
        question = f"Nothing imports {path}, so a framework may load it and look for {name} there. Does one?"
        origins.codebase.doubt(path, question)


def relative(path: str, importer: str) -> str:
    written = relpath(path or ".", dirname(importer) or ".")
    return written if re.match(r"\.\.?(/|$)", written) else f"./{written}"


def specifier(codebase: Codebase, importer: str, path: str, example: str, example_path: str) -> str:
    """How a file names `path`, in the style in which `example` names `example_path`."""
    new = _as_written(path, example_path, example)
    if (alias := _alias(codebase, importer, example, example_path)) and new.startswith(alias[1]):
        written, modules = alias[0] + new.removeprefix(alias[1]), codebase.modules("_.js")
        if (
            not isinstance(modules, JavaScriptModules)
            or modules.is_withheld(example)
            or not modules.is_withheld(written)
        ):
            return written
        codebase.doubt(importer, f"The package does not export {path}, so it is imported by its path. Should it?")
    if example and not example.startswith(".") and not SUFFIX.search(example) and _needs_suffix(codebase, importer):
        new = _as_written(path, "_.ts", "_.js")
    if basename(path).startswith("index."):
        return relative(new, importer) + "/" * example.endswith("/")
    return f"{relative(dirname(new), importer)}/{basename(new)}"  # a folder may have the same name


def _needs_suffix(codebase: Codebase, importer: str) -> bool:
    """Whether Node loads the file as an ES module, where a relative import must have its suffix."""
    package, settings = (
        codebase.text(settings_for(importer, codebase.paths, name)) for name in ("package.json", "tsconfig.json")
    )
    is_module = importer.endswith((".mjs", ".mts")) or re.search(r'"type":\s*"module"', package)
    return bool(is_module and (importer.endswith("js") or re.search(r'(?i)"node(?:next|\d\d)"', settings)))


def _alias(codebase: Codebase, importer: str, written: str, path: str) -> tuple[str, str] | None:
    """Gives (`@/`, `src/`) if `@/price` means `src/price.ts`. None for a relative path or an alias of one file."""
    modules = codebase.modules("_.js")
    if written.startswith(".") or not isinstance(modules, JavaScriptModules):
        return None
    prefix, plain = modules.prefix_of(written, importer), _as_written(path, path, written)
    rest = written[len(prefix) :]
    return (prefix, plain.removesuffix(rest)) if rest and f"/{plain}".endswith(f"/{rest}") else None


def _as_written(path: str, example_path: str, example: str) -> str:
    """`path` with its suffix and `index` kept or left out, as they are in the example."""
    stem, suffix = SUFFIX.sub("", path), splitext(path)[1]
    if example.endswith(basename(example_path)) or (stem == path and splitext(example_path)[1] != suffix):
        return path
    if SUFFIX.search(example):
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
        if not path.endswith(".py") and (splices := list(updated_specifiers(codebase, source, moves, old))):
            codebase.splice(source, splices)
    if is_script(old) and old in moves and dirname(old) != dirname(moves[old]):
        script = Script(old, codebase.text(old))
        if lines := [script.line(start) for start in location_reads(script, is_other_folder=True, is_other_file=False)]:
            codebase.doubt(old, f"{old} asks for its own folder at {{lines}}, which changes. Is that right?", lines)
    near = {
        *codebase.holding(basename(dirname(old)) or "import"),
        *(p for p in codebase.paths if dirname(p) == dirname(old)),
    }
    for path in sorted(filter(is_script, (users | near) & codebase.paths)) if moved else ():
        source = codebase.source(path)
        if not is_built(path) and (lines := [source.line(start) for start in _may_name(codebase, source, old, moves)]):
            codebase.doubt(path, f"{old} has moved. Is it meant at {{lines}}? If so, make that follow.", lines)


def _may_name(codebase: Codebase, source: Source, old: str, moves: Mapping[str, str]) -> Iterator[int]:
    """Where a file that moves fits a computed import, a regular expression, or an alias that nothing explains."""
    for match in _COMPUTED.finditer(source.data):
        written = match[1].decode() + "*" * bool(match[2])
        pattern = normpath(join(dirname(source.path), re.sub(r"\$\{[^}]*\}|\*\*/\*|\{[^}]*\}", "*", written)))
        is_computed = "*" in pattern
        pattern += "*" * (not splitext(pattern)[1])
        if is_computed and not pattern.startswith(f"{old}/") and any(fnmatchcase(path, pattern) for path in moves):
            yield match.start()
    if old not in moves:
        return
    escaped = "/".join(old.split("/")[-2:]).replace("/", r"\/").replace(".", r"\.")
    yield from (start for start, _ in source.search(rf"(?<![\w-]){re.escape(escaped)}\b") if "\\" in escaped)
    manifests = codebase.text("package.json") + codebase.text(settings_for(source.path, codebase.paths, "package.json"))
    for start, end in source.search(rf"""(?<=["'])[@~#$](?:[\w./-]*/)?{re.escape(stem_of(old))}(?:\.\w+)?(?=["'])"""):
        written = source.between(start, end)
        is_package = f'"{"/".join(written.split("/")[:2])}"' in manifests
        if _LOADS.search(source.before(start)) and not is_package and not resolve(codebase, source.path, written):
            yield start


def updated_specifiers(codebase: Codebase, source: Source, moves: Mapping[str, str], old: str = "") -> Iterator[Splice]:
    """The edits to a file's imports and paths after files move. `old` is the folder that moves, if any."""
    home = moves.get(source.path, source.path)
    for start, end in source.search(r"""(?<=["'`])[\w@~#$.][\w@~$.+/\[\]-]*(?=["'`?])"""):
        written, before = source.between(start, end), source.between(max(0, start - 200), start)
        if not _LOADS.search(before) or re.match(r"""["']\s*\+""", source.after(end)):
            continue
        if basename(source.path) == "package.json":
            yield from _entry_point(codebase, source, start, end, moves)
        elif not (path := resolve(codebase, source.path, written)):  # built, or ignored by git
            yield from _from_here(source, start, end, home, moves, old) if written.startswith(".") else ()
        elif _is_outdated(codebase, source.path, written, path, moves, old):
            yield Splice(start, end, specifier(codebase, home, moves.get(path, path), written, path))
    if is_script(source.path):
        for match in _FROM_HERE.finditer(source.data):
            yield from _from_here(source, *match.span(match.lastindex or 0), home, moves, old)
    elif _SETTINGS.fullmatch(basename(source.path)) and home == source.path:
        for match in _LISTED.finditer(source.data):
            for name in _BARE_NAME.finditer(source.data, *match.span(1)):
                yield from _from_here(source, *name.span(), home, moves, old)


def is_other_module(codebase: Codebase, source: Source, offset: int, moves: Mapping[str, str]) -> bool:
    """Whether an import only looks like a moved path: it names a package, or `type.js` beside `type/`."""
    before = source.before(offset)
    quote = max(map(before.rfind, "\"'`")) + 1
    if not is_script(source.path) or not _LOADS.search(before[:quote]):
        return False
    written = before[quote:] + re.split("[\"'`]", source.after(offset))[0]
    path = resolve(codebase, source.path, written)
    return path not in moves if path else quote == len(before) and not written.startswith(".")


def _entry_point(codebase: Codebase, manifest: Source, start: int, end: int, moves: Mapping[str, str]) -> list[Splice]:
    """Updates an entry of package.json that has no suffix. Those with one are updated as ordinary paths."""
    written = manifest.between(start, end)
    path = resolve(codebase, manifest.path, f"./{written}")
    if splitext(written)[1] or path not in moves or manifest.path in moves:
        return []
    text = specifier(codebase, manifest.path, moves[path], f"./{written}", path)
    return [Splice(start, end, text if written.startswith(".") else text.removeprefix("./"))]


def _is_outdated(
    codebase: Codebase, importer: str, written: str, path: str, moves: Mapping[str, str], old: str
) -> bool:
    """Whether an import must be edited. A package name or a whole alias is updated in the settings instead."""
    if written.startswith("."):
        return relative(path, importer) != relative(moves.get(path, path), moves.get(importer, importer))
    alias = _alias(codebase, importer, written, path) if path in moves else None
    return alias is not None and not (old and alias[1].startswith(f"{old}/"))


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
