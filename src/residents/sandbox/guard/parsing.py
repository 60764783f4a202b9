"""A shell command as the simple commands in it, with those inside substitutions, wrappers and `sh -c`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from posixpath import basename, join, normpath

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

UNKNOWN = "\0"  # stands for a part of a word that only running it would tell
SHELLS = {"sh", "bash", "dash", "zsh", "ksh", "ash"}
_DEEPEST = 8
_KNOWN_VARIABLES = {"HOME": "~", "PWD": ".", "TMPDIR": "/tmp"}
# Programs that run the rest of their line, each with its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("command", "builtin", "nohup", "setsid", "time", "busybox"), ""),
    "sudo": "-u -g -C -D -h -p",
    "doas": "-u",
    "env": "-u -C",
    "exec": "-a",
    "nice": "-n",
    "ionice": "-c -n",
    "stdbuf": "-i -o -e",
    "timeout": "-s -k",
    "watch": "-n",
    "xargs": "-n -I -P -d -L -s -a -E",
}


class UnreadableError(Exception):
    pass


@dataclass(frozen=True)
class SimpleCommand:
    words: tuple[str, ...]  # without quotes; none for a bare redirection
    folder: str = "."  # where it runs, as far as `cd` tells
    writes: tuple[str, ...] = ()  # by redirection
    reads: tuple[str, ...] = ()
    fed_by: tuple[str, ...] = ()  # the programs whose output it is given
    function: str = ""  # that it is written in

    @property
    def program(self) -> str:
        return basename(self.words[0]) if self.words else ""

    @property
    def options(self) -> list[str]:
        return [word for word in self.words[1:] if word.startswith("-")]

    @property
    def operands(self) -> list[str]:
        return [word for word in self.words[1:] if not word.startswith("-")]

    @property
    def found(self) -> str:
        """For `find`: a path that stands for what it finds."""
        is_narrowed = self.has("", "-name", "-iname", "-path", "-regex")
        return join([*self.operands, "."][0], "some" if is_narrowed else "*")

    def has(self, letters: str, *long: str) -> bool:
        """One of these options: a letter, also among others, or a long one."""
        short = "".join(word[1:] for word in self.options if not word.startswith("--"))
        return any(letter in short for letter in letters) or any(o.partition("=")[0] in long for o in self.options)

    def path(self, word: str) -> str:
        return normpath(word if word.startswith(("~", UNKNOWN)) else join(self.folder, word))


def simple_commands(command: str) -> list[SimpleCommand]:
    try:
        return list(_CommandParser(".", 0).read(command))
    except RecursionError:
        raise UnreadableError from None


class _CommandParser:
    def __init__(self, folder: str, depth: int) -> None:
        self._folder, self._depth = folder, depth
        self._variables = dict(_KNOWN_VARIABLES)

    def read(self, command: str) -> Iterator[SimpleCommand]:
        root = _parser().parse(command.replace(UNKNOWN, "$x").encode(errors="replace")).root_node
        if root.has_error or self._depth > _DEEPEST:
            raise UnreadableError
        yield from self._within(root, SimpleCommand(()))

    def _within(self, node: Node, around: SimpleCommand) -> Iterator[SimpleCommand]:
        outside = self._folder
        match node.type:
            case "command":
                yield from self._command(node, around)
            case "file_redirect":
                yield self._redirection(node)
            case "heredoc_body" | "herestring_redirect" if _feeds_a_shell(node):
                yield from self._nested(_text(node) if node.type == "heredoc_body" else self._word(node.children[-1]))
            case "function_definition":
                around = replace(around, function=_text(node.child_by_field_name("name")))
            case "variable_assignment" | "for_statement":
                name = _text(node.child_by_field_name("name") or node.child_by_field_name("variable"))
                values = [self._word(value) for value in node.children_by_field_name("value")]
                value = values[0] if len(values) == 1 else UNKNOWN
                self._variables[name] = value if self._variables.get(name, value) == value else UNKNOWN
            case _:
                pass
        for child in node.named_children:
            yield from self._within(child, around)
            if node.type == "pipeline":
                around = replace(around, fed_by=(*around.fed_by, *_programs_in(child)))
        if node.type in ("subshell", "command_substitution", "function_definition"):
            self._folder = outside

    def _command(self, node: Node, around: SimpleCommand) -> Iterator[SimpleCommand]:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        if node.parent and node.parent.type == "redirected_statement":  # words after a redirection hang on it
            for redirection in node.parent.children_by_field_name("redirect"):
                parts += redirection.children_by_field_name("destination")[1:]
        words = [self._word(part) for part in parts]
        if words and UNKNOWN not in words[0] and parts[0].children[:1] and "expansion" in parts[0].children[0].type:
            words[:1] = words[0].split()
        inner = tuple(program for part in parts for program in _programs_in(part))
        yield from self._unwrapped(
            replace(around, words=tuple(words), folder=self._folder, fed_by=around.fed_by + inner)
        )

    def _unwrapped(self, simple: SimpleCommand) -> Iterator[SimpleCommand]:
        yield simple
        program, rest = simple.program, list(simple.words[1:])
        if program in ("cd", "pushd"):
            self._folder = simple.path([*simple.operands, "~"][0])
        elif program in ("eval", "trap") or (program in (*SHELLS, "su") and simple.has("c", "--command")):
            script = rest[next((at for at, word in enumerate(rest, 1) if re.fullmatch(r"-\w*c", word)), 0) :]
            yield from self._nested(" ".join(script if program == "eval" else script[:1]))
        elif program == "find":
            for at in (at for at, word in enumerate(rest, 1) if word in ("-exec", "-execdir", "-ok")):
                found = [simple.found if word == "{}" else word for word in rest[at:]]
                yield from self._unwrapped(replace(simple, words=tuple(found)))
        elif program.startswith("python") and rest[:1] == ["-m"] and rest[1:]:
            yield replace(simple, words=tuple(rest[1:]))
        elif program in _WRAPPERS and not (program == "command" and simple.has("vV")):
            while rest and re.match(r"-|\w+=|[\d.]+[smh]?$", rest[0]):
                del rest[: 2 if rest[0] in _WRAPPERS[program].split() else 1]
            if rest:
                yield from self._unwrapped(replace(simple, words=(*rest, *[UNKNOWN] * (program == "xargs"))))

    def _nested(self, script: str) -> Iterator[SimpleCommand]:
        return _CommandParser(self._folder, self._depth + 1).read(script)

    def _redirection(self, node: Node) -> SimpleCommand:
        operator = next(_text(child) for child in node.children if not child.is_named)
        target = tuple(self._word(destination) for destination in node.children_by_field_name("destination")[:1])
        if operator.endswith("&") and all(re.fullmatch(r"\d+|-", word) for word in target):
            target = ()
        if ">" in operator:
            return SimpleCommand((), self._folder, writes=target)
        return SimpleCommand((), self._folder, reads=target)

    def _word(self, node: Node) -> str:
        text = _text(node)
        match node.type:
            case "word" | "number" | "string_content":
                return (
                    UNKNOWN if re.search(r"\{.*,.*\}", text) and node.type == "word" else re.sub(r"\\(.)", r"\1", text)
                )
            case "raw_string":
                return text[1:-1]
            case "string":  # its line breaks lie between its parts
                parts, rows = node.children[1:], [child.end_point.row for child in node.children]
                breaks = ("\n" * (part.start_point.row - row) for part, row in zip(parts, rows, strict=False))
                return "".join(gap + self._word(part) * part.is_named for gap, part in zip(breaks, parts, strict=True))
            case "concatenation" | "command_name":
                return "".join(self._word(child) for child in node.named_children)
            case "simple_expansion" | "expansion":
                return self._variables.get(text.strip("${}"), UNKNOWN)
            case _:
                return "/tmp/made" if re.match(r"(?:\$\(|`)mktemp(?: -d)?[)`]", text) else UNKNOWN


def _feeds_a_shell(node: Node) -> bool:
    statement = node.parent
    while statement and statement.type not in ("command", "redirected_statement"):
        statement = statement.parent
    return statement is not None and not SHELLS.isdisjoint(_programs_in(statement))


def _programs_in(node: Node) -> Iterator[str]:
    if node.type == "command_name":
        yield basename(_text(node))
    for child in node.named_children:
        yield from _programs_in(child)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))
