"""Other refactoring tools, each given the kinds that it has. rope, Jedi and LibCST come with the `bench` extra.

Each is pointed at the definition's name, starts cold, and has its edits applied as it gives them. A move of two
definitions is two moves. Jedi, ty and LibCST are here to compare renames of definitions, and get nothing else.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Timer
from typing import Any, NamedTuple
from urllib.parse import unquote, urlparse

from tree_sitter import Node

from benchmarks.round_trip.generator import Exercise
from benchmarks.round_trip.survey import Item, Module, Survey
from benchmarks.round_trip.tools import RefusedError

_SECONDS = 1200
Position = tuple[int, int]  # a line and a UTF-16 column, both from 0


class Peer(NamedTuple):
    carry_out: Callable[[Exercise, Path], None]
    languages: tuple[str, ...]
    kinds: tuple[str, ...]  # their beginnings


def located(subject: str, root: Path) -> tuple[Item, Node]:
    """The definition, and its name or that of the parameter meant."""
    place, _, parameter = subject.removesuffix(")").partition("(")
    path = place.partition("::")[0]
    item = [item for item in Module(path, (root / path).read_bytes().decode()).items if item.place == place][-1]
    return item, next(
        (found.node for found in item.parameters if parameter and found.name == parameter), item.identifier
    )


def text_before(item: Item, byte: int) -> str:
    return item.module.text.encode()[:byte].decode()


def position_of(item: Item, byte: int) -> Position:
    lines = text_before(item, byte).split("\n")
    return len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2


def apply_edits(file: Path, edits: Iterable[tuple[Position, Position, str]]) -> None:
    text = file.read_bytes().decode() if file.exists() else ""
    starts = [0]
    for line in text.split("\n"):
        starts.append(starts[-1] + len(f"{line}\n".encode("utf-16-le")))
    data = bytearray(text.encode("utf-16-le"))
    for start, end, new in sorted(edits, key=lambda edit: edit[:2])[::-1]:
        data[starts[start[0]] + 2 * start[1] : starts[end[0]] + 2 * end[1]] = new.encode("utf-16-le")
    file.write_bytes(data.decode("utf-16-le").encode())


def by_rope(exercise: Exercise, root: Path) -> None:
    """A method takes its hierarchy along. Strings and comments are left, as they are by default."""
    from rope.base.exceptions import RefactoringError
    from rope.base.project import Project

    ignored = [".*", "node_modules", "*.pyc"]
    with closing(Project(str(root), ropefolder=None, ignored_resources=ignored)) as project:
        try:
            for subject in exercise.subjects:
                project.do(_rope_changes(project, exercise, subject, root))
        except RefactoringError as error:
            raise RefusedError(str(error)) from error


def _rope_changes(project: Any, exercise: Exercise, subject: str, root: Path) -> Any:
    from rope.refactor import change_signature, move, rename, restructure

    if exercise.kind == "rewrite":
        pattern, goal = (re.sub(r"\$(\w+)", r"${\1}", code) for code in (subject, exercise.to))
        files = [file for file in project.get_python_files() if f"/{file.path}".startswith(f"/{exercise.only}")]
        return restructure.Restructure(project, pattern, goal).get_changes(resources=files)
    resource = project.get_resource(subject.partition("::")[0])
    if exercise.kind == "move file":
        package = project.root.create_folder(str(Path(exercise.to).parent))
        package.create_file("__init__.py")
        return move.create_move(project, resource).get_changes(package)
    if "::" not in subject:
        return rename.Rename(project, resource).get_changes(Path(exercise.to).stem)
    item, name = located(subject, root)
    offset = len(text_before(item, name.start_byte))
    if exercise.kind.startswith("rename"):
        return rename.Rename(project, resource, offset).get_changes(exercise.to, in_hierarchy=True)
    if exercise.kind.startswith("move"):
        if not (root / exercise.to).exists():
            project.root.create_file(exercise.to)
        return move.create_move(project, resource, offset).get_changes(project.get_resource(exercise.to))
    signature = change_signature.ChangeSignature(project, resource, offset)
    old, new = [parameter.name for parameter in item.parameters], exercise.parameters[subject]
    first = int(bool(item.owner) and "@staticmethod" not in item.decorators)  # rope counts the receiver
    if exercise.added:
        text, _, default = map(str.strip, exercise.added.partition("="))
        place = first + new.index(text.partition(":")[0])
        changer = change_signature.ArgumentAdder(place, text, default or None, exercise.passed or None)
    elif dropped := set(old) - set(new):
        changer = change_signature.ArgumentRemover(first + old.index(*dropped))
    else:
        changer = change_signature.ArgumentReorderer([*range(first), *(first + old.index(name) for name in new)])
    return signature.get_changes([changer], in_hierarchy=True)


def by_jedi(exercise: Exercise, root: Path) -> None:
    """Its limits on the files that it searches are lifted."""
    import jedi
    from jedi.inference import references

    references._OPENED_FILE_LIMIT = references._PARSED_FILE_LIMIT = sys.maxsize
    item, name = located(*exercise.subjects, root)
    project = jedi.Project(root, added_sys_path=[str(root / "src")])
    script = jedi.Script(path=root / item.module.path, project=project, environment=jedi.InterpreterEnvironment())
    line, column = position_of(item, name.start_byte)
    try:
        script.rename(line + 1, column, new_name=exercise.to).apply()
    except jedi.RefactoringError as error:
        raise RefusedError(str(error)) from error


def by_libcst(exercise: Exercise, root: Path) -> None:
    """The codemod takes one dotted name, so each file gets it for every module that it imports the name from."""
    import libcst
    from libcst.codemod import CodemodContext
    from libcst.codemod.commands.rename import RenameCommand

    item, _ = located(*exercise.subjects, root)
    for module in (module for module in Survey(root).modules if item.name in module.identifiers):
        paths = [item.module.path, *(binding.module for binding in module.bindings.values() if "/" in binding.module)]
        dotted = {f"{_dotted(path)}." for path in paths}
        names = {"full_module_name": _dotted(module.path), "full_package_name": _dotted(module.folder)}
        relative = {f"{written}." for written in re.findall(r"from (\.[\w.]*\w) import", module.text)}
        code = libcst.parse_module(module.text)
        for prefix in [""] if module.path == item.module.path else sorted(dotted | relative):
            command = RenameCommand(CodemodContext(**names), prefix + item.name, prefix + exercise.to)
            code = command.transform_module(code)
        (root / module.path).write_bytes(code.bytes)


def _dotted(path: str) -> str:
    return re.sub(r"^src/|(/__init__)?\.py$", "", path).replace("/", ".")


@contextmanager
def _server(command: Sequence[str], root: Path) -> Iterator[subprocess.Popen[bytes]]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=root, **pipes) as process:
        (timer := Timer(_SECONDS, process.kill)).start()
        try:
            yield process
        finally:
            timer.cancel()
            process.kill()


def _reply(process: subprocess.Popen[bytes], sent: bytes, is_reply: Callable[[dict[str, Any]], bool]) -> Any:
    process.stdin.write(sent)
    process.stdin.flush()
    while header := process.stdout.readline():
        if header.startswith(b"Content-Length"):
            process.stdout.readline()
            if is_reply(message := json.loads(process.stdout.read(int(header.split()[1])))):
                return message
    raise EOFError("The server ended, or took too long.")


def by_ty(exercise: Exercise, root: Path) -> None:
    from ty import find_ty_bin

    def framed(method: str, parameters: object, **more: str) -> bytes:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": parameters, **more}).encode()
        return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)

    item, name = located(*exercise.subjects, root)
    uri, (line, column) = (root / item.module.path).as_uri(), position_of(item, name.start_byte)
    workspace = {"capabilities": {}, "workspaceFolders": [{"uri": root.as_uri(), "name": root.name}]}
    document = {"uri": uri, "languageId": "python", "version": 1, "text": item.module.text}
    asked = {"textDocument": {"uri": uri}, "position": {"line": line, "character": column}, "newName": exercise.to}
    with _server([find_ty_bin(), "server"], root) as process:
        _reply(process, framed("initialize", workspace, id="start"), lambda message: message.get("id") == "start")
        sent = framed("initialized", {}) + framed("textDocument/didOpen", {"textDocument": document})
        sent += framed("textDocument/rename", asked, id="rename")
        reply = _reply(process, sent, lambda message: message.get("id") == "rename")
    if not reply.get("result"):
        raise RefusedError(str(reply.get("error", "It gave no edit.")))
    for uri, edits in reply["result"]["changes"].items():
        spans = [
            [(edit["range"][end]["line"], edit["range"][end]["character"]) for end in ("start", "end")]
            for edit in edits
        ]
        changes = [(*span, edit["newText"]) for span, edit in zip(spans, edits, strict=True)]
        _edit_within(root, Path(unquote(urlparse(uri).path)), changes)


def by_tsserver(exercise: Exercise, root: Path) -> None:
    """TypeScript 5 or 6, from PATH, as an editor runs it that has every file of the project open."""
    command = ["tsserver", "--disableAutomaticTypingAcquisition", "--useSingleInferredProject"]
    options = {"allowJs": True, "allowNonTsExtensions": True, "target": "ESNext", "module": "Preserve"}
    for subject in exercise.subjects:
        with _server(command, root) as process:

            def ask(name: str, **arguments: object) -> Any:
                sent = json.dumps({"seq": 1, "type": "request", "command": name, "arguments": arguments})
                reply = _reply(process, f"{sent}\n".encode(), lambda message: message["type"] == "response")
                if not reply["success"]:
                    raise RefusedError(reply["message"].partition("\n    at")[0])
                return reply.get("body")

            ask(
                "configure",
                preferences={"providePrefixAndSuffixTextForRename": True, "allowTextChangesInNewFiles": True},
            )
            ask("compilerOptionsForInferredProjects", options=options)
            ask("updateOpen", openFiles=[{"file": str(root / module.path)} for module in Survey(root).modules])
            changes = _typescript_changes(ask, exercise, subject, root)
        for file, edits in changes:
            spans = [
                [(max(edit[end]["line"] - 1, 0), max(edit[end]["offset"] - 1, 0)) for end in ("start", "end")]
                for edit in edits
            ]
            _edit_within(root, Path(file), [(*span, edit["newText"]) for span, edit in zip(spans, edits, strict=True)])
        if "::" not in subject:
            (root / exercise.to).parent.mkdir(exist_ok=True)
            (root / subject).rename(root / exercise.to)


def _typescript_changes(ask: Callable[..., Any], exercise: Exercise, subject: str, root: Path) -> list[tuple[str, Any]]:
    if "::" not in subject:
        files = ask("getEditsForFileRename", oldFilePath=str(root / subject), newFilePath=str(root / exercise.to))
        return [(file["fileName"], file["textChanges"]) for file in files]
    item, name = located(subject, root)
    file = str(root / item.module.path)
    if exercise.kind.startswith("rename"):
        line, column = position_of(item, name.start_byte)
        found = ask("rename", file=file, line=line + 1, offset=column + 1)
        if not found["info"]["canRename"]:
            raise RefusedError(found["info"]["localizedErrorMessage"])
        for span in (span for group in found["locs"] for span in group["locs"]):
            span["newText"] = span.get("prefixText", "") + exercise.to + span.get("suffixText", "")
        return [(group["file"], group["locs"]) for group in found["locs"]]
    start, end = (position_of(item, byte) for byte in item.statement.byte_range)
    span = {"startLine": start[0] + 1, "startOffset": start[1] + 1, "endLine": end[0] + 1, "endOffset": end[1] + 1}
    action = {"refactor": "Move to file", "action": "Move to file"}
    target = {"targetFile": str(root / exercise.to)}
    found = ask("getEditsForRefactor", file=file, **span, **action, interactiveRefactorArguments=target)
    if not found["edits"]:
        raise RefusedError(found.get("notApplicableReason", "It gave no edit."))
    return [(file["fileName"], file["textChanges"]) for file in found["edits"]]


def _edit_within(root: Path, file: Path, edits: list[tuple[Position, Position, str]]) -> None:
    """Installed packages are left alone, since git could not restore them."""
    if file.is_relative_to(root) and not {"node_modules", "site-packages"} & set(file.parts):
        apply_edits(file, edits)


_GLOBALS = ("rename function", "rename class", "rename constant")
_DEFINITIONS = (*_GLOBALS, "rename method", "rename parameter")
PEERS = {
    "rope": Peer(by_rope, ("python",), ("rename", "move file", "move to", "add", "reorder", "drop", "rewrite")),
    "jedi": Peer(by_jedi, ("python",), _DEFINITIONS),
    "ty": Peer(by_ty, ("python",), _DEFINITIONS),
    "libcst": Peer(by_libcst, ("python",), _GLOBALS),
    "tsserver": Peer(by_tsserver, ("javascript", "typescript"), ("rename", "move file", "move to")),
}
