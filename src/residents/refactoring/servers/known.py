"""The language servers that can be asked, and where they are installed."""

import json
import os
import shutil
import sysconfig
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class KnownServer:
    program: str
    arguments: tuple[str, ...]
    languages: tuple[str, ...]
    environment: Mapping[str, str] = field(default_factory=dict[str, str])
    options: Mapping[str, Any] = field(default_factory=dict[str, Any])  # its `initializationOptions`
    reports_status: bool = False  # it says when the project is loaded
    indexes_late: bool = False  # it answers about one file while it still reads the others
    is_usable: Callable[[Path], bool] = lambda _program: True


def _is_native_typescript(program: Path) -> bool:
    """Before version 7, `tsc` only compiles."""
    for package in (program.resolve().parent.parent, program.parent.parent / "typescript"):  # pnpm's is no link
        with suppress(OSError, ValueError, LookupError):
            return int(json.loads((package / "package.json").read_bytes())["version"].partition(".")[0]) >= 7
    return False


def _is_real_program(program: Path) -> bool:
    """rustup puts a program of this name on PATH whether or not a toolchain has it."""
    rustup = program.with_name("rustup")
    toolchains = Path(os.environ.get("RUSTUP_HOME") or Path.home() / ".rustup", "toolchains")
    return not (rustup.exists() and program.samefile(rustup)) or any(toolchains.glob(f"*/bin/{program.name}"))


_PYTHON, _JAVASCRIPT = ("python",), ("javascript", "typescript")
# For each language, the first is preferred.
SERVERS = (
    KnownServer("ty", ("server",), _PYTHON),
    KnownServer("pyrefly", ("lsp", "--indexing-mode", "lazy-blocking"), _PYTHON),
    KnownServer("basedpyright-langserver", ("--stdio",), _PYTHON),
    KnownServer("pyright-langserver", ("--stdio",), _PYTHON),
    KnownServer("tsc", ("--lsp", "--stdio"), _JAVASCRIPT, is_usable=_is_native_typescript),
    KnownServer(
        "typescript-language-server",
        ("--stdio",),
        _JAVASCRIPT,
        options={"disableAutomaticTypingAcquisition": True, "tsserver": {"useSyntaxServer": "never"}},
    ),
    KnownServer(
        "gopls",
        (),
        ("go",),
        {"GOPROXY": "off", "GO_TELEMETRY_CHILD": "2"},  # with the second, it starts no telemetry
        {"staticcheck": False, "diagnosticsDelay": "1h"},
    ),
    KnownServer(
        "rust-analyzer",
        (),
        ("rust",),
        {"CARGO_NET_OFFLINE": "true", "RUSTUP_AUTO_INSTALL": "0"},
        {"checkOnSave": False, "cachePriming": {"enable": False}, "diagnostics": {"enable": False}},
        reports_status=True,
        is_usable=_is_real_program,
    ),
    KnownServer(
        "clangd",
        ("--background-index", "--limit-references=0", "--rename-file-limit=0", "--clang-tidy=false", "--log=error"),
        ("c", "cpp"),
        indexes_late=True,
    ),
    KnownServer(
        "jdtls",
        ("-configuration", ".jdtls-configuration"),
        ("java",),
        options={
            "settings": {"java": {"autobuild": {"enabled": False}, "import": {"maven": {"offline": {"enabled": True}}}}}
        },
        reports_status=True,
    ),
)


def installed(servers: Sequence[KnownServer], root: Path) -> Iterator[tuple[KnownServer, Path]]:
    """The project's own first, then those on PATH, then those that came with Residents."""
    own = [*(marker.parent / "bin" for marker in sorted(root.glob("*/pyvenv.cfg"))), root / "node_modules/.bin"]
    on_path = [Path(folder) for folder in os.get_exec_path() if folder.startswith("/")]
    for folders in (own, on_path, [Path(sysconfig.get_path("scripts"))]):
        for server in servers:
            for program in (folder / server.program for folder in folders):
                if shutil.which(program) and server.is_usable(program):
                    yield server, program
