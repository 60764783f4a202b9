"""Faults in JavaScript and TypeScript that need no compiler to find, and how sure the complaints of tsc are."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from posixpath import dirname, join, normpath

from tree_sitter import Node

from residents.domain.evidence import Frame, Result, Status
from residents.domain.paths import is_test
from residents.domain.wording import mentions
from residents.refactoring.errors import OperationError
from residents.refactoring.javascript import scopes
from residents.refactoring.javascript.origins import Origins, is_built, picked, resolve
from residents.refactoring.javascript.platform import is_platform_member
from residents.refactoring.javascript.scopes import Script, around, child, is_script
from residents.refactoring.javascript.signatures import function_at
from residents.refactoring.javascript.uses import uses_of
from residents.refactoring.source import Source, ancestors, descendants, is_field, is_javascript, parent_of, parts
from residents.syntax.languages.grammar import field, line_of, text_of
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of
from residents.verify.diagnostics.revision import Excerpted, Grade, Revision, error_code

_GLOBALS = frozenset(
    """
    arguments undefined NaN Infinity globalThis eval isFinite isNaN parseFloat parseInt decodeURI decodeURIComponent
    encodeURI encodeURIComponent escape unescape Object Function Boolean Symbol Number BigInt Math Date String RegExp
    Array Map Set WeakMap WeakSet WeakRef JSON Promise Proxy Reflect Intl Error TypeError RangeError SyntaxError
    require module exports process global console Buffer __dirname __filename define setTimeout clearTimeout
    setInterval clearInterval setImmediate clearImmediate queueMicrotask structuredClone fetch atob btoa crypto
    performance navigator window self document location history screen localStorage sessionStorage indexedDB caches
    customElements alert confirm prompt getComputedStyle getSelection matchMedia requestAnimationFrame
    cancelAnimationFrame requestIdleCallback addEventListener removeEventListener dispatchEvent postMessage
    importScripts innerWidth innerHeight devicePixelRatio scrollTo scrollX scrollY reportError chrome browser
    describe it test suite context specify expect before after beforeEach afterEach beforeAll afterAll setup teardown
    xit xdescribe jest jasmine spyOn vi cy Deno Bun Atomics DataView Iterator FinalizationRegistry Temporal URL
    URLSearchParams Blob File FormData Headers Request Response Worker Node Element Text Image Range Document CSS
    """.split()  # noqa: SIM905
)
_PLATFORM_CLASS = re.compile(
    r"(?:Aggregate|Eval|Reference|Suppressed|URI)Error|(?:Big|Uint|Int|Float)\w+Array|\w*(?:ArrayBuffer|Observer)"
    r"|(?:Abort|Broadcast|Crypto|DOM|HTML|Performance|SVG|Web|XML)[A-Z]?\w*|Message(?:Channel|Port)|Text(?:En|De)coder"
    r"|(?:Custom|Message|Mouse|Keyboard)?Event(?:Target|Source)?|(?:Readable|Writable|Transform|(?:Dec|C)ompression)Stream"
)
_PROVIDED = (
    r"\b(?:global|globalThis|window|self)(?: as any\))?(?:\.|\[[\"']|, *[\"']|, *\{[^}]*){}|\bdeclare\b[\w ]* {}"
    r"|/\* *globals?\b[^*]*{}|{}[\"']? *: *(?:[\"'](?:readonly|writable)|JSON\.stringify)|^\s+var {} *:"
)
_DEFINED = r"{}[\"']? *[?!]?(?::|=(?!=))|{}\s*\([^()]*\)\s*[:{]|[\"'`]{}[\"'`]|[{,]\s*{}\s*[,}]"
_EXPECTS_FAILURE = re.compile(r"(?i)throw|rejects")
_NEGATED = re.compile(r"\.not\.|NotThrow|notThrow")
_TESTS_A_VALUE = frozenset({"||", "&&", "??", "==", "===", "!=", "!==", "!", "typeof", "||=", "??="})
_BROKEN = frozenset("TS1192 TS1361 TS2300 TS2305 TS2440 TS2448 TS2449 TS2451 TS2459 TS2613 TS2614 TS2724".split())  # noqa: SIM905
_UNDEFINED = frozenset({"TS2304", "TS2552", "TS2662", "TS2663", "TS18004"})
_NOT_INSTALLED = frozenset("TS2307 TS2580 TS2582 TS2584 TS2591 TS2593 TS2688 TS2875 TS2882 TS7016 TS7026".split())  # noqa: SIM905

_Fault = tuple[Grade, Node, str]


def tsc_grade(diagnostic: Result, revision: Revision) -> Grade:
    """What tsc infers of plain JavaScript is too often wrong to count. `script_faults` judges its names and files."""
    code, path, gone = error_code(diagnostic), diagnostic.path, revision.gone
    name = "".join(re.findall(r"'([\w$#]+)'", diagnostic.message)[:1])
    is_typed, is_written = language_of(path) == "typescript", diagnostic.frames[0].line in revision.written(path)
    if code in _NOT_INSTALLED or (code in _UNDEFINED and (_is_global(name) or not is_typed)):
        return "nothing"
    if code in _UNDEFINED:
        is_ours = name in gone or revision.new.definitions(name)
        return "note" if revision.is_written_anywhere(name, _PROVIDED) else "error" if is_ours else "doubt"
    if is_test(path) and is_written and re.match(r"\s*import type\b", _near(diagnostic, revision)[-1]):
        return "note"  # it is erased before the test runs
    if code in _BROKEN:
        is_library = re.search(r"""'"[^."]""", diagnostic.message)
        return "error" if is_typed or (code in ("TS2448", "TS2449", "TS2451") and not is_library) else "nothing"
    if is_test(path) and is_written:
        return "nothing"  # tests misuse things on purpose, and running them tells
    if code in ("TS2339", "TS2551") and name in gone:
        return "error" if is_typed or not revision.is_written_anywhere(name, _DEFINED) else "doubt"
    if not is_typed:
        return "nothing"
    if code in ("TS2554", "TS2555") and not _is_excused(diagnostic, revision):
        return "error"
    has_settings = any(found.endswith("tsconfig.json") for found in revision.new.paths)
    is_built_by_tsc = has_settings and not is_test(path) and not _is_excused(diagnostic, revision)
    is_likely_failure = code in ("TS2339", "TS2551", "TS2349", "TS2345", "TS2322", "TS2739", "TS2741", "TS2420")
    return "doubt" if is_built_by_tsc and is_likely_failure else "note"


def _near(diagnostic: Result, revision: Revision) -> list[str]:
    """The line above it, and its own."""
    line = diagnostic.frames[0].line
    return ["", *revision.new.text(diagnostic.path).split("\n", line)[:line]][-2:]


def _is_excused(diagnostic: Result, revision: Revision) -> bool:
    return any(
        re.search(r"@ts-(?:ignore|expect-error)|[tT]hrow(?:s|Error)?\(", line) for line in _near(diagnostic, revision)
    )


def script_faults(revision: Revision, paths: Sequence[str]) -> Iterator[tuple[Grade, Result]]:
    """The faults that the draft adds."""
    new, old = (_FaultFinder(revision, Excerpted(revision, side)) for side in (revision.new, revision.old))
    origins = {moved: origin for origin, moved in revision.new.draft.moves.items()}
    for path in (path for path in paths if path in revision.new.paths and not is_built(path)):
        faults = new.faults(path)
        known = Counter(message for _, _, message in (old.faults(origins.get(path, path)) if faults else ()))
        for number, (grade, node, message) in enumerate(faults, 1):
            known[message] -= 1
            if known[message] < 0:
                name, frames = f"scopes:{path}::{message}#{number}", (Frame(path, line_of(node)),)
                trace = f"{path}:{line_of(node)}\n{message}"
                yield grade, Result(name, "diagnostic", Status.FAILED, path, "", message, trace, frames)


class _FaultFinder:
    """Finds faults in the old or the new code."""

    def __init__(self, revision: Revision, codebase: Excerpted) -> None:
        self._revision, self._codebase, self._origins = revision, codebase, Origins(codebase)
        self._old = Excerpted(revision, revision.old)

    def faults(self, path: str) -> list[_Fault]:
        script = self._origins.script(path)
        found = [*self._imports(script), *self._members(script), *self._calls(script)]
        found += self._names(script) if path in self._revision.paths and not path.endswith(".d.ts") else ()
        found = [fault for fault in found if fault[0] != "nothing" and not _is_expected(fault[1])]
        return [("note", node, message) for _, node, message in found] if script.root.has_error else found

    def _names(self, script: Script) -> Iterator[_Fault]:
        nodes = list(descendants(script.root))
        if script.names("eval") or any(node.type == "with_statement" for node in nodes):
            return
        free = {text_of(node): node for node in reversed(nodes) if is_free(script, node)}
        for name, node in reversed(free.items()):
            yield self._undefined(script, name), node, f"`{name}` is not defined."

    def _undefined(self, script: Script, name: str) -> Grade:
        revision, nodes = self._revision, script.names(name)
        if (
            revision.is_large(script.path)
            and name not in revision.gone
            and mentions(revision.old.text(script.path), name)
        ):
            return "nothing"  # a piece that is not read may declare it
        is_tested = any(field(parent_of(node), "operator") == "typeof" for node in nodes)
        is_made = not script.is_esm and "use strict" not in script.text and any(map(scopes.is_written, nodes))
        others = [other for other in self._origins.holding(name) if other is not script and not is_built(other.path)]
        is_shared = any(not other.is_esm and not other.is_commonjs and other.top(name) for other in others)
        if is_tested or is_made or is_shared or revision.is_written_anywhere(name, _PROVIDED):
            return "nothing"
        if Script(script.path, self._old.text(script.path)).declarations(name):
            return "error"
        unchanged = (other for other in others if other.path not in revision.paths)
        if any(is_free(other, node) for other in unchanged for node in other.names(name)):
            return "nothing"  # the host or a bundler provides it
        if name in revision.gone or any(other.top(name) for other in others):
            return "error"
        if name[0].isupper() and not name.isupper() and not name.endswith("Error"):  # browsers have a thousand classes
            return "note" if revision.is_written_anywhere("document", r"{}\.[a-z]") else "doubt"
        return "error" if script.is_esm or script.is_commonjs else "doubt"

    def _imports(self, script: Script) -> Iterator[_Fault]:
        for string in script.specifiers:
            written, target = text_of(string)[1:-1], self._origins.path_of(string)
            if (
                not target
                and self._is_missing(script.path, written)
                and not scopes.mocked_by(parent_of(parent_of(string)))
            ):
                was_there = resolve(self._revision.old, script.path, written)
                grade = "error" if not around(string, "try_statement") else "doubt" if was_there else "nothing"
                yield grade, string, f"Cannot find the module `{written}`."
            if not is_script(target) or not is_javascript(target) or is_built(target):
                continue
            module = self._origins.script(target)
            for key in self._taken(string):
                name = "default" if parent_of(key).type == "import_clause" else text_of(key)
                is_optional = parent_of(key).type == "object_assignment_pattern" or _is_tested(scopes.access_of(key))
                if not is_optional and self._lacks(module, name):
                    is_sure = around(key, "import_statement", "export_statement") or name in self._revision.gone
                    is_erased = scopes.has_token(parent_of(string), "type")
                    is_sure = (is_sure and not is_erased) or not is_test(script.path)
                    yield "error" if is_sure else "nothing", key, f"`{written}` does not export `{name}`."

    def _is_missing(self, importer: str, written: str) -> bool:
        """What is ignored may be built later."""
        if not written.startswith("."):
            meant = resolve(self._revision.old, importer, written)
            return bool(meant) and meant not in self._codebase.paths
        tree, place = self._codebase.tree, normpath(join(dirname(importer), written.partition("?")[0]))
        if (
            place.startswith("..")
            or not tree.not_ignored([f"{place}.js"])
            or not tree.not_ignored([f"{place}/index.js"])
        ):
            return False
        beside = (path for path in self._codebase.paths if path.startswith((f"{place}.", f"{place}/index.")))
        is_on_disk = (tree.root / place).is_file() and place not in self._codebase.draft.changes
        return not is_on_disk and not any(beside) and not is_built(place) and not re.search(r"/[$+]types", written)

    def _taken(self, string: Node) -> Iterator[Node]:
        """The names that are taken from the module which a string loads."""
        if (statement := parent_of(string)).type != "arguments":
            for node in descendants(statement):
                if node.type in ("import_specifier", "export_specifier"):
                    yield from node.children_by_field_name("name")
                elif node.type == "identifier" and parent_of(node).type == "import_clause":
                    yield node
        for value in self._origins.module_values(string):
            yield from (key for key in picked(value) if not scopes.is_written(scopes.access_of(key)))

    def _lacks(self, module: Script, name: str, seen: tuple[Script, ...] = ()) -> bool:
        """Whether the module surely does not export this name. False unless all its exports can be listed."""
        if name in module.exports or module.root.has_error or module.path.endswith(".d.ts"):
            return False
        if self._revision.is_large(module.path):
            return self._codebase.is_new and name in self._revision.gone and not mentions(module.text, name)
        if not module.is_esm and (name in ("default", "hasOwnProperty", "toString") or not module.is_commonjs):
            return False
        if not module.is_esm and not _lists_its_exports(module):
            was_offered = name in Script(module.path, self._old.text(module.path)).exports
            return was_offered and not re.search(_DEFINED.replace("{}", rf"\b{re.escape(name)}\b"), module.text)
        if module.is_esm and (module.names("exports") or re.search(r"\bexport *=", module.text)):
            return False
        if (
            self._revision.is_written_anywhere(name, r"\.{} *=(?!=)")
            and not module.is_esm
            and name not in self._revision.gone
        ):
            return False
        stars = [self._origins.path_of(string) for string in module.stars if name != "default"]
        others = [self._origins.script(path) for path in stars if is_javascript(path)]
        return len(others) == len(stars) and all(
            other in seen or self._lacks(other, name, (*seen, module)) for other in others
        )

    def _members(self, script: Script) -> Iterator[_Fault]:
        """Uses of a member that was removed, and that nothing in the project has now."""
        if not self._codebase.is_new:
            return
        for name, word in {name: last_part(name) for _, name in self._revision.removed if owner_of(name)}.items():
            uses = [node for node in script.names(word) if scopes.receiver_of(node) and not _is_tested(parent_of(node))]
            if not uses or is_platform_member(word) or self._is_defined(word):
                continue
            certain = self._certain_uses(name, script.path)
            for node in uses:
                owner = around(node, *scopes.CLASSES) if text_of(scopes.receiver_of(node)) == "this" else None
                is_sure = _line_at(script, node.start_byte) in certain or (owner and not _has_base(owner))
                is_written = line_of(node) in self._revision.written(script.path)  # so it may be a library's
                grade = "error" if is_sure else "note" if is_written else "doubt"
                yield grade, node, f"`{name}` was removed, but is still used."

    def _is_defined(self, word: str) -> bool:
        scripts = (script for script in self._origins.holding(word) if not is_built(script.path))
        names = (node for script in scripts for node in script.names(word) if node.type != "identifier")
        return any(
            scopes.is_written(scopes.access_of(node)) or not (scopes.receiver_of(node) or scopes.pattern_of(node))
            for node in names
        )

    def _certain_uses(self, name: str, path: str) -> set[str]:
        """The lines of the old file that surely meant it."""
        homes = [home for home, removed in self._revision.removed if removed == name and is_script(home)]
        try:
            uses = [use for home in homes for use in uses_of(self._old, home, name)]
        except OperationError:
            return set()
        return {_line_at(use.source, use.start) for use in uses if use.certain and use.source.path == path}

    def _calls(self, script: Script) -> Iterator[_Fault]:
        """JavaScript takes any arguments, so these are doubts."""
        for word in {last_part(name) for _, name in self._revision.reshaped if not owner_of(name)}:
            for node in script.names(word):
                call, origin = scopes.call_of(scopes.access_of(node)), self._origins.of(node)
                function = origin and function_at(origin)
                is_new_test = is_test(script.path) and line_of(node) in self._revision.written(script.path)
                if call and function and not is_new_test and (misfit := self._misfit(call, function)):
                    yield "doubt", node, f"`{word}` is called with {misfit}."

    def _misfit(self, call: Node, function: Node) -> str:
        given, parameters = scopes.arguments_of(call), scopes.parameters_of(function)
        if not child(function, "body") or re.search(r"\barguments\b", text_of(function)):
            return ""
        if any(text_of(node).startswith("...") for node in (*given, *parameters)):
            return ""
        if len(given) > len(parameters):
            return "more arguments than it takes"
        script = self._origins.script_of(function)
        for parameter in parameters[len(given) :]:
            name = child(parameter, "pattern") or parameter
            if parameter.type == "optional_parameter" or child(parameter, "value"):
                continue
            uses = script.references(name) if name.type == "identifier" else [name]
            if uses and not any(_is_tested(use) or parent_of(use).type == "arguments" for use in uses):
                return f"no `{text_of(name)}`, which it needs"
        return ""


def is_free(script: Script, node: Node) -> bool:
    if node.type not in ("identifier", scopes.SHORTHANDS[0]) or _is_global(text_of(node)):
        return False
    is_value = scopes.is_variable(node) and not scopes.is_in_type(node)
    is_label = around(node, "type_annotation", "ambient_declaration", "enum_body", "jsx_namespace_name", "import_alias")
    return is_value and not is_label and not script.binding(node) and not parent_of(node).type.startswith("type")


def _is_global(name: str) -> bool:
    return name in _GLOBALS or _PLATFORM_CLASS.fullmatch(name) is not None


def _is_tested(value: Node) -> bool:
    """The code asks whether it is there."""
    outer = parent_of(value)
    is_condition = outer.type in ("ternary_expression", "parenthesized_expression") and is_field(
        outer if outer.type == "parenthesized_expression" else value, "condition"
    )
    return (
        is_condition
        or field(outer, "operator") in _TESTS_A_VALUE
        or any(part.type in ("optional_chain", "?.") for part in outer.children[1:2] if outer.children[0] == value)
    )


def _is_expected(node: Node) -> bool:
    calls = (outer for outer in ancestors(node) if outer.type == "call_expression")
    return any(
        _EXPECTS_FAILURE.search(scopes.callee_name(call))
        for call in calls
        if not _NEGATED.search(field(call, "function"))
    )


def _has_base(owner: Node) -> bool:
    return any(part.type == "class_heritage" for part in owner.children)


def _line_at(source: Source, offset: int) -> str:
    return (source.before(offset) + source.after(offset)).strip()


def _lists_its_exports(module: Script) -> bool:
    """CommonJS that only says `exports.name` or `module.exports = { names }`."""
    for whole in map(scopes.access_of, module.names("exports")):
        value = child(parent_of(whole), "right") if scopes.is_written(whole) else None
        entries = parts(value) if value and value.type == "object" else None
        is_plain = entries is not None and not any(
            text_of(entry).startswith(("...", "[", "'", '"')) for entry in entries
        )
        if not is_plain and not scopes.member_read(whole):
            return False
    return bool(module.exports) or bool(module.names("exports"))
