"""Renaming and deleting a definition, in any language."""

import re
from collections.abc import Iterator
from posixpath import basename

from residents.domain.wording import listed
from residents.refactor import by_name, javascript
from residents.refactor.codebase import Codebase, lines_named
from residents.refactor.errors import InUseError, OperationError
from residents.refactor.python import scopes
from residents.refactor.python import uses as python
from residents.refactor.python.imports import without_imports, without_statement
from residents.refactor.python.moves import without_exports
from residents.refactor.python.names import NameResolver, is_python
from residents.refactor.python.scopes import PythonSource
from residents.refactor.source import Source, Splice, Use, ancestors, parent_of, parts
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of


def uses_of(codebase: Codebase, path: str, name: str, new: str = "") -> dict[str, list[Use]]:
    """By file. With `new`, they are fit to take that name."""
    search = python if is_python(path) else javascript if javascript.is_javascript(path) else by_name
    search = by_name if search is javascript and owner_of(name) else search
    found: dict[str, list[Use]] = {}
    for use in search.uses_of(codebase, path, name, new):
        found.setdefault(use.source.path, []).append(use)
    return found


def rename_definition(codebase: Codebase, path: str, name: str, new: str) -> None:
    question = f"{name} in {path} is now {new}. Is it meant at {{lines}}? If so, write the new name there."
    for user, uses in uses_of(codebase, path, name, new).items():
        if user == path or codebase.may_edit(user):
            certain = [use for use in uses if use.certain]
            splices = [Splice(use.start, use.end, use.form.replace("{}", new)) for use in certain]
            codebase.splice(uses[0].source, [*splices, *_underlines(certain, new)])
        if lines := [use.line for use in uses if not use.certain]:
            codebase.doubt(user, question, lines)


def _underlines(uses: list[Use], new: str) -> Iterator[Splice]:
    """A heading in reStructuredText has a line as long as itself."""
    for use in (use for use in uses if use.source.path.endswith(".rst")):
        source = use.source
        heading, below = source.after(source.line_start(use.start)), source.line_end(use.start)
        line = source.after(below)
        if len(line) == len(heading) and len(set(line)) == 1 and line[0] in "=-~^\"'#*+":
            yield Splice(below, below + len(line), line[0] * (len(line) + len(new) - (use.end - use.start)))


def java_file_after(path: str, name: str, new: str) -> str:
    """Java wants a class in the file of its name. Empty for any other definition."""
    return f"{path.removesuffix(basename(path))}{new}.java" if basename(path) == f"{name}.java" else ""


def delete_definition(codebase: Codebase, path: str, name: str) -> None:
    """Imports and exports that only hand it on go with it."""
    found = uses_of(codebase, path, name)
    homes = {path: _spans(codebase, path, name)}
    if not is_python(path) and not owner_of(name):
        homes |= {file: _spans(codebase, file, name) for file, _ in by_name.family_of(codebase, path, name)}
    for user, spans in homes.items():
        found[user] = [use for use in found.get(user, []) if not any(a <= use.start < b for a, b in spans)]
    _refuse_if_used(codebase, path, name, found)
    for user, uses in found.items():
        if user in homes or codebase.may_edit(user):
            source = uses[0].source if uses else codebase.source(user)
            listings = [use for use in uses if use.role in ("import", "export")]
            codebase.write(user, _without(source, listings, homes.get(user, [])))
        if lines := [use.line for use in uses if use.role == "prose"]:
            codebase.doubt(user, f"{name} is deleted from {path}. Should its mention at {{lines}} go too?", lines)


def _spans(codebase: Codebase, path: str, name: str) -> list[tuple[int, int]]:
    """Whole lines, so nothing else may stand on them."""
    source, definitions = codebase.source(path), codebase.outline(path).definitions
    if is_python(path):
        nodes = python.binding_of(NameResolver(codebase), path, name).nodes
        own = [node for node in nodes if not scopes.import_around(node) and not scopes.is_attribute(node)]
        is_alone = all(scopes.stands_alone(source, node) for node in own)
        spans = [source.block(*scopes.statement_of(node).byte_range) for node in own]
    else:
        lines = [(found.start, found.end) for found in definitions if found.name == name]
        others = (found for found in definitions if not f"{found.name}.".startswith(f"{name}."))
        is_alone = not any(first <= found.header <= last for found in others for first, last in lines)
        starts = [0, *(end for _, end in source.search("\n")), len(source.data)]
        spans = [source.block(starts[first - 1], starts[last]) for first, last in lines]
    if not is_alone:
        raise OperationError(f"{name} shares its statement or its line with other code.", "Remove it by hand.")
    return spans


def _refuse_if_used(codebase: Codebase, path: str, name: str, found: dict[str, list[Use]]) -> None:
    places: list[str] = []
    for user, uses in found.items():
        is_listed = codebase.may_edit(user) and (is_python(user) or javascript.is_javascript(user))
        harmless = ("prose", "import", "export") if is_listed or user == path else ("prose",)
        lines = [use.line for use in uses if use.role not in harmless or _is_aliased_and_used(use)]
        if lines and (user == path or codebase.is_within_limits(user)):
            places.append(f"{user} ({lines_named(lines)})")
    if places:
        raise InUseError(f"{last_part(name)} is still used in {listed(places, 20)}.", "Remove those uses first.")


def _is_aliased_and_used(use: Use) -> bool:
    """Its uses go by another name, which the search does not look for."""
    alias = re.match(r"(?:\s+as\s+|:\s*)(\w+)", use.source.after(use.end)) if use.role != "prose" else None
    return alias is not None and (use.role == "export" or len(list(use.source.find(alias[1]))) > 1)


def _without(source: Source, listings: list[Use], spans: list[tuple[int, int]]) -> str:
    if not is_python(source.path):
        cuts = [source.cut(*span) for span in spans]
        return source.spliced([*cuts, *javascript.without_listed(source, listings)])
    source = PythonSource(source.path, source.text)
    nodes = [source.node_at(use.start, use.end) for use in listings]
    gone = [item[1] for node in nodes if (item := scopes.item_around(node))]
    splices = list(without_exports(source, [parent_of(node) for node in nodes if node.type == "string_content"]))
    for start, end in spans:
        last = len(source.data[:end].rstrip()) - 1
        around = (node for node in ancestors(source.node_at(last, last + 1)) if node.start_byte >= start)
        statement = [node for node in around if node.type not in ("block", "module")][-1]
        is_only = parent_of(statement).type == "block" and len(parts(parent_of(statement))) == 1
        splices.append(without_statement(source, statement) if is_only else source.cut(start, end))
    source = PythonSource(source.path, source.spliced(splices))
    items = (pair for statement in source.imports() for pair in scopes.items_of(statement).items())
    return without_imports(source, [node for node, item in items if item in gone])


def prune_other_imports(before: Codebase) -> None:
    """Those that an operation left unused, where a compiler objects to them and their names tell."""
    after = before.edited()
    for path in (path for path in after.draft.paths if path in before.paths and path in after.paths):
        if language_of(path) not in ("javascript", "typescript", "go", "java") or after.text(path) == before.text(path):
            continue
        for statement in reversed(after.outline(path).imports):
            for word in (imported.alias for imported in statement.names if statement.start):
                source = before.edited().source(path)
                spans = [span for span in source.find(word) if word.isidentifier() and _is_outside_a_path(source, span)]
                if len(spans) == 1 and len(list(source.find(word))) < len(list(before.source(path).find(word))):
                    before.splice(source, _without_import(source, Use(source, *spans[0])))


def _is_outside_a_path(source: Source, span: tuple[int, int]) -> bool:
    """In Go, the path is what gives the name."""
    return source.path.endswith(".go") or source.node_at(*span).type != "string_fragment"


def _without_import(source: Source, use: Use) -> Iterator[Splice]:
    line = source.after(source.line_start(use.start))
    if javascript.is_javascript(source.path) and parent_of(use.node).type == "import_specifier":
        yield from javascript.without_listed(source, [use])
    elif re.fullmatch(r"""\s*(?:import\s[^{},()]+|(?:\w+ )?"[^"]+"|const \w+ = require\([^()]+\);?)""", line):
        yield source.cut(source.line_start(use.start), source.line_end(use.start))
