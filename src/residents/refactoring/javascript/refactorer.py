"""Operations on JavaScript and TypeScript."""

import re
from collections.abc import Mapping, Sequence

from residents.refactoring.javascript import classes, paths, scopes
from residents.refactoring.javascript.effects import has_effect
from residents.refactoring.javascript.imports import is_export_list, lines_of, unused_imports, without
from residents.refactoring.javascript.members import Member
from residents.refactoring.javascript.moves import merge_modules, move_definitions
from residents.refactoring.javascript.origins import Origins
from residents.refactoring.javascript.platform import PROTOCOL_MEMBERS
from residents.refactoring.javascript.scopes import Script, is_script
from residents.refactoring.javascript.signatures import Signature, function_at
from residents.refactoring.javascript.statements import local_exports, statements_of
from residents.refactoring.javascript.uses import uses_of
from residents.refactoring.javascript.values import FOREIGN, Types
from residents.refactoring.refactorer import Parameters, Refactorer, Span, invalid_name, not_alone, renumbers
from residents.refactoring.source import Source, Splice, Use, parent_of, parts
from residents.syntax.languages.grammar import field
from residents.syntax.symbols import last_part, owner_of

_RESERVED = frozenset(
    "arguments await debugger delete eval export extends finally function implements import in instanceof interface "  # noqa: SIM905
    "let package private protected public super typeof undefined var with yield".split()
)


class JavaScriptRefactorer(Refactorer):
    languages = ("javascript", "typescript")
    removes_listings = True

    def uses(self, path: str, name: str, new: str = "") -> list[Use]:
        return uses_of(self.codebase, path, name, new)

    def check_name(self, path: str, name: str, new: str) -> None:
        is_private = ".#" in name and new.startswith("#")
        super().check_name(path, name, new[is_private:].replace("$", "_"))
        if new in _RESERVED and not owner_of(name):
            raise invalid_name(new)

    def ask_about_behaviour(self, path: str, name: str, new: str = "") -> None:
        types = Types(Origins(self.codebase))
        script = types.origins.script(path)
        types.origins.ask_about_declarations(path, name)
        if name in script.exports or (not new and name in dict(local_exports(script).values())):
            paths.ask_about_convention(types.origins, path, name)
        if not new and owner_of(name):
            member = Member(types, path, name)
            is_inherited = FOREIGN.intersection(member.owners()) and any(map(function_at, member.own))
            if member.word in PROTOCOL_MEMBERS or (is_inherited and not member.word.startswith("#")):
                caller = "JavaScript itself" if member.word in PROTOCOL_MEMBERS else "a library's base class"
                self.codebase.doubt(path, f"{name} is deleted, but {caller} may call it. Is it needed?")
        elif not new:
            values = (scopes.child(parent_of(node), "value") for node in script.top(name))
            if any(value and has_effect(types, value) for value in values):
                self.codebase.doubt(path, f"{name} is deleted, and so is the code that gave its value. Must that run?")
        elif owner_of(name) and not any(map(function_at, (member := Member(types, path, name)).own)):
            places = dict.fromkeys(member.serializations(), "JSON") | dict.fromkeys(member.copies(), "copied data")
            for call, data in places.items():
                question = f"{name} is now {new}, and so is its key in the {data} at {{lines}}. Must the old key stay?"
                user = types.origins.script_of(call)
                self.codebase.doubt(user.path, question, [user.line(call.start_byte)])

    def spans(self, path: str, name: str) -> dict[str, list[Span]]:
        script = Script(path, self.codebase.text(path))
        for key in script.names(last_part(name)) if owner_of(name) else ():
            entry = parent_of(key) if parent_of(key).type == "enum_assignment" else key
            body, entries = parent_of(entry), parts(parent_of(entry))
            if body.type == "enum_body" and field(parent_of(body), "name") == last_part(owner_of(name)):
                following = entries[entries.index(entry) + 1 :][:1]
                if following and following[0].type != "enum_assignment":
                    raise renumbers(name)
        own = Member(Types(Origins(self.codebase)), path, name).own if owner_of(name) else []
        if len(own) == 1 and (method := parent_of(own[0])).type == "method_definition":
            before, body = script.before(method.start_byte), parent_of(method)
            if body.type == "class_body" and before.rstrip().endswith(("{", "}", ";")):  # it shares its line
                return {path: [(method.start_byte - len(before) + len(before.rstrip()), method.end_byte)]}
        nodes = [] if owner_of(name) else [node for node in statements_of(script, name) if not is_export_list(node)]
        if any(len(scopes.declared_in(node)) > 1 or script.before(node.start_byte).strip() for node in nodes):
            raise not_alone(name)
        return {path: [lines_of(script, node) for node in nodes]} if nodes else super().spans(path, name)

    def without(self, source: Source, listings: list[Use], spans: list[Span]) -> str:
        script = Script(source.path, source.text)
        lines = [span for span in spans if span[0] == script.line_start(span[0])]
        splices = without(script, [script.node_at(use.start, use.end) for use in listings], lines)
        return script.spliced([*splices, *(Splice(*span) for span in spans if span not in lines)])

    def files_with(self, old: str, new: str) -> dict[str, str]:
        """The `.d.ts` file, the manual mock and the test snapshots that belong to a file."""
        pairs = [(r"\.([cm]?)js$", r".d.\1ts"), (r"([^/]+\.[cm]?[jt]sx?)$", r"__snapshots__/\1.snap")]
        pairs.append((r"([^/]+\.[cm]?[jt]sx?)$", r"__mocks__/\1"))
        beside = {re.sub(*pair, old): re.sub(*pair, new) for pair in pairs if re.search(pair[0], new)}
        return {path: to for path, to in beside.items() if path != old and path in self.codebase.paths}

    def follow_files(self, old: str, new: str, moves: Mapping[str, str]) -> None:
        paths.follow_files(self.codebase, old, moves)

    def parameters(self, path: str, name: str) -> Parameters:
        return Signature(self.codebase, path, name)

    def move(self, path: str, names: Sequence[str], destination: str) -> None:
        move_definitions(self.codebase, path, names, destination)

    def merge(self, path: str, destination: str) -> None:
        merge_modules(self.codebase, path, destination)

    def move_out_of_class(self, path: str, name: str) -> None:
        classes.move_out(self.codebase, path, name)

    def move_into_class(self, path: str, name: str, owner: str) -> None:
        classes.move_in(self.codebase, path, name, owner)

    def tidy_imports(self, *, is_rename: bool) -> None:
        before, after = self.codebase, self.codebase.edited()
        for path in after.draft.paths if not is_rename else ():
            if is_script(path) and path in before.paths & after.paths and after.text(path) != before.text(path):
                script = Script(path, after.text(path))
                before.splice(script, without(script, unused_imports(Script(path, before.text(path)), script)))
