"""The language servers of one run. Each starts when it is first needed."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from residents.domain.errors import SetupError
from residents.domain.paths import is_document
from residents.episode.events import Event, Noted, Working
from residents.refactoring.servers.client import LanguageClient
from residents.refactoring.servers.connection import LanguageServerError
from residents.refactoring.servers.known import SERVERS, KnownServer, installed
from residents.sandbox.sandbox import Sandbox
from residents.syntax.outline import language_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_T = TypeVar("_T")


@dataclass(frozen=True)
class _Running:
    client: LanguageClient
    draft: Draft  # as its own files have it
    stack: ExitStack


class LanguageServers:
    def __init__(
        self,
        tree: Tree,
        sandbox: Sandbox,
        notify: Callable[[Event], None],
        known: Sequence[KnownServer] = SERVERS,
        seconds: float = 90,
    ) -> None:
        self._notify = notify
        self._tree = tree
        self._sandbox = sandbox
        self._known = known
        self._seconds = seconds  # for one question, with the start
        self._chosen: dict[tuple[str, ...], tuple[KnownServer, Path] | None] = {}  # by languages; None once given up
        self._running: dict[tuple[str, ...], _Running] = {}
        self._answers: dict[Hashable, Any] = {}
        self._warnings: set[str] = set()

    def languages_with(self, path: str) -> tuple[str, ...]:
        """The languages that this file's server reads."""
        return next((server.languages for server in self._known if language_of(path) in server.languages), ())

    def ask(
        self, about: str, key: Hashable, paths: Sequence[str], draft: Draft, question: Callable[[LanguageClient], _T]
    ) -> _T | None:
        """Shows `paths` to their server and puts the question, once for each key and draft. None if it fails."""
        languages, key = self.languages_with(paths[0]), (key, draft.digest)
        if key not in self._answers and (chosen := self._choose(languages)):
            server, program = chosen
            self._notify(Working(f"asking {server.program} about {about}"))
            try:
                client = self._client(server, program, draft)
                with client.asking(self._seconds):
                    changed = draft.since(self._running[languages].draft).paths
                    shown = [*paths, *(path for path in changed if language_of(path) in languages)]
                    client.show(shown, lambda path: source_of(path, self._tree, draft))
                    self._answers[key] = question(client)
                self._notify(Noted(f"Asked the language server {server.program} about {about}."))
            except LanguageServerError as error:
                self._give_up(languages, f"The language server {server.program} {error}")
            except (SetupError, OSError) as error:
                self._give_up(languages, f"The language server {server.program} could not be started ({error})")
        return self._answers.get(key)

    def warn(self, text: str) -> None:
        """Each warning is given once, though an operation is worked out several times."""
        if text not in self._warnings:
            self._warnings.add(text)
            self._notify(Noted(text, "warning"))

    def close(self) -> None:
        for languages in list(self._running):
            self._stop(languages)

    def _choose(self, languages: tuple[str, ...]) -> tuple[KnownServer, Path] | None:
        if languages not in self._chosen:
            servers = [server for server in self._known if server.languages == languages]
            self._chosen[languages] = next(installed(servers, self._tree.root), None)
            if not self._chosen[languages]:
                names = " or ".join(server.program for server in servers)
                self._give_up(languages, f"No language server ({names}) is installed")
        return self._chosen[languages]

    def _client(self, server: KnownServer, program: Path, draft: Draft) -> LanguageClient:
        languages = server.languages
        if languages in self._running and not self._can_be_updated(languages, draft):
            self._stop(languages)
        if languages not in self._running:
            stack = ExitStack()
            argv = [str(program), *server.arguments]
            service = stack.enter_context(self._sandbox.service(argv, draft, server.environment))
            self._running[languages] = _Running(LanguageClient(server, service, self._tree.root), draft, stack)
        return self._running[languages].client

    def _can_be_updated(self, languages: tuple[str, ...], draft: Draft) -> bool:
        """The protocol carries a source file's new text. It cannot hide a file, or change go.mod or tsconfig.json."""
        shown = self._running[languages].draft
        return all(
            language_of(path) in languages and self._tree.current(path, shown) and self._tree.current(path, draft)
            for path in draft.since(shown).paths
            if not is_document(path)
        )

    def _give_up(self, languages: tuple[str, ...], cause: str) -> None:
        self._chosen[languages] = None
        self._stop(languages)
        remedy = "Install a working one for a second check, or set language_servers = false to silence this."
        self.warn(f"{cause}, so uses are found by Residents' own search alone. {remedy}")

    def _stop(self, languages: tuple[str, ...]) -> None:
        if running := self._running.pop(languages, None):
            running.stack.close()
