"""Questions to one language server about a draft. Places count bytes of a file's text, as `Source` does."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from residents.refactoring.servers.connection import Connection, LanguageServerError, RequestRefusedError
from residents.refactoring.servers.known import KnownServer
from residents.sandbox.service import Service
from residents.syntax.outline import language_of

_CAPABILITIES: dict[str, Any] = {
    "general": {"positionEncodings": ["utf-16"]},
    "window": {"workDoneProgress": True},
    "workspace": {"configuration": True, "workspaceEdit": {"documentChanges": True, "resourceOperations": ["rename"]}},
    # A server that can be asked for diagnostics does not spend its time on sending them.
    "textDocument": {"definition": {"linkSupport": True}, "references": {}, "rename": {}, "diagnostic": {}},
    "experimental": {"serverStatusNotification": True},
}
_LANGUAGE_IDS = {".tsx": "typescriptreact", ".jsx": "javascriptreact"}
_MARK = "Zq9"  # makes a name that clashes with nothing, and that can be found again in an edit


class Position(NamedTuple):
    """Where a name starts; -1 in a file that the server was not shown. Outside the tree, the path is absolute."""

    path: str
    start: int


class _OpenFile:
    def __init__(self, text: str, version: int) -> None:
        self.text, self.version, self.data = text, version, text.encode()
        self._lines = self.data.split(b"\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]

    def position(self, offset: int) -> dict[str, int]:
        line = self.data.count(b"\n", 0, offset)
        return {
            "line": line,
            "character": len(self.data[self._starts[line] : offset].decode().encode("utf-16-le")) // 2,
        }

    def offset(self, position: Mapping[str, int]) -> int:
        if (line := position["line"]) >= len(self._lines):
            return len(self.data)
        before = self._lines[line].decode().encode("utf-16-le")[: 2 * position["character"]]
        return self._starts[line] + len(before.decode("utf-16-le", "ignore").encode())


class LanguageClient:
    """Each file that matters is sent as text, so the server's positions never depend on a BOM, CRLF or an encoding."""

    def __init__(self, server: KnownServer, service: Service, root: Path) -> None:
        self._server = server
        self._folders = (service.folder, root)  # they differ where the server runs in a copy
        self._connection = Connection(service, is_loading=server.reports_status)
        self._files: dict[str, _OpenFile] = {}
        self._is_initialized = False

    @contextmanager
    def asking(self, seconds: float) -> Generator[None]:
        """Wraps all other calls. Whatever goes wrong with the server comes out as `LanguageServerError`."""
        try:
            with self._connection.within(seconds):
                if not self._is_initialized:
                    self._initialize()
                yield
        except RequestRefusedError as error:
            raise LanguageServerError(f"refused to start ({error})") from error

    def _initialize(self) -> None:
        folder = self._folders[0]
        params = {
            "processId": None,
            "rootUri": folder.as_uri(),
            "workspaceFolders": [{"uri": folder.as_uri(), "name": folder.name}],
            "capabilities": _CAPABILITIES,
            "initializationOptions": self._server.options,
        }
        with _reading_replies():
            self._connection.request("initialize", params)
        self._connection.notify("initialized", {})
        self._is_initialized = True

    def show(self, paths: Iterable[str], text_of: Callable[[str], str]) -> None:
        """Opens these files, brings those that are open up to date, and waits until the server has taken them in."""
        sent: list[str] = []
        for path in dict.fromkeys([*self._files, *paths]):
            text, old = text_of(path), self._files.get(path)
            if old and old.text == text:
                continue
            sent.append(path)
            self._files[path] = _OpenFile(text, old.version + 1 if old else 1)
            document = self._document(path) | {"version": self._files[path].version}
            if old:
                change = {"textDocument": document, "contentChanges": [{"text": text}]}
                self._connection.notify("textDocument/didChange", change)
            else:
                language = _LANGUAGE_IDS.get(Path(path).suffix) or language_of(path)
                document |= {"languageId": language, "text": text}
                self._connection.notify("textDocument/didOpen", {"textDocument": document})
        for path in sent if self._server.indexes_late else sent[:1]:
            with _reading_replies(), suppress(RequestRefusedError):  # the answer comes once the file is read
                self._connection.request("textDocument/documentSymbol", {"textDocument": self._document(path)})
        self.wait()

    def wait(self, seconds: float = 0) -> None:
        with _reading_replies():
            self._connection.wait(seconds)

    def definitions(self, place: Position) -> set[Position]:
        return self._locations("definition", place, {})

    def references(self, place: Position) -> set[Position]:
        return self._locations("references", place, {"context": {"includeDeclaration": True}})

    def renamed(self, place: Position, word: str) -> dict[Position, str]:
        """Each place that a rename would edit, with the form that a new name takes there. Raises a refusal."""
        with _reading_replies():
            try:
                edit: Any = self._ask("rename", place, {"newName": word + _MARK}) or {}
            except RequestRefusedError as error:
                raise RequestRefusedError(str(error).replace(word + _MARK, "{}")) from error
            changes = edit.get("documentChanges", ())
            by_uri = [(change["textDocument"]["uri"], change["edits"]) for change in changes if "edits" in change]
            return {
                Position(path, start): form
                for uri, edits in by_uri or edit.get("changes", {}).items()
                if (path := self._path(uri)) in self._files
                for text_edit in edits
                for start, form in _forms(self._files[path], text_edit, word)
            }

    def _locations(self, method: str, place: Position, params: dict[str, Any]) -> set[Position]:
        found: set[Position] = set()
        with _reading_replies(), suppress(RequestRefusedError):
            answer: Any = self._ask(method, place, params) or []
            locations: list[Any] = [answer] if "uri" in answer else answer
            for location in locations:
                path = self._path(location.get("targetUri") or location["uri"])
                start = (location.get("targetSelectionRange") or location["range"])["start"]
                found.add(Position(path, self._files[path].offset(start) if path in self._files else -1))
        return found

    def _ask(self, method: str, place: Position, params: dict[str, Any]) -> Any:
        where = {"textDocument": self._document(place.path), "position": self._files[place.path].position(place.start)}
        return self._connection.request(f"textDocument/{method}", where | params)

    def _document(self, path: str) -> dict[str, Any]:
        return {"uri": (self._folders[0] / path).as_uri()}

    def _path(self, uri: str) -> str:
        path = Path(os.path.normpath(unquote(urlsplit(uri).path, errors="surrogateescape")))
        inside = (path.relative_to(folder) for folder in self._folders if path.is_relative_to(folder))
        return next(inside, "/" / path).as_posix()


def _forms(file: _OpenFile, edit: Mapping[str, Any], word: str) -> Iterator[tuple[int, str]]:
    """An edit may replace the name, add to it on either side, or cover several names and all that lies between."""
    start, end = file.offset(edit["range"]["start"]), file.offset(edit["range"]["end"])
    old, form, size = file.data[start:end].decode(), edit["newText"].replace(word + _MARK, "\0"), len(word.encode())
    if form.replace("\0", word) == old:
        for between in form.split("\0")[:-1]:
            start += len(between.encode())
            yield start, "{}"
            start += size
    elif "\0" in form:
        form = form.replace("\0", "{}")
        if old == word:
            yield start, form
        elif not old and file.data.startswith(word.encode(), start):
            yield start, form + word
        elif not old and file.data.endswith(word.encode(), 0, start):
            yield start - size, word + form


@contextmanager
def _reading_replies() -> Generator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise LanguageServerError(f"sent something that is not LSP ({error})") from error
