"""The programs and packages that commands need, wherever the user installed them."""

import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from residents.sandbox.host import home, homes
from residents.sandbox.mounts import real

# Only those parts of a tool's folder that hold no credentials.
_UNDER_HOME = (
    ".rustup .m2/repository .m2/wrapper go/pkg/mod .nvm .volta .bun/bin .pyenv .local/lib .local/share/uv/python "
    ".local/share/uv/tools .local/share/pnpm .local/share/virtualenvs .local/share/hatch .virtualenvs "
    ".cache/pypoetry/virtualenvs .cache/ms-playwright .cache/node/corepack .local/share/pdm/venvs .local/share/pipx "
    ".local/share/pypoetry .yarn/berry/cache .gradle/caches/modules-2 .gradle/wrapper/dists .nuget/packages .dotnet "
    ".gem/ruby .local/share/gem/ruby Library/Caches/pypoetry/virtualenvs Library/Caches/ms-playwright Library/pnpm "
    "Library/Python Library/Java"
)
_NAMING_FOLDERS = (
    "RUSTUP_HOME NVM_DIR VOLTA_HOME PYENV_ROOT GOROOT GOMODCACHE JAVA_HOME MAVEN_HOME GEM_HOME GEM_PATH DOTNET_ROOT "
    "PYTHONPATH NODE_PATH CLASSPATH LD_LIBRARY_PATH PKG_CONFIG_PATH SSL_CERT_FILE SSL_CERT_DIR PLAYWRIGHT_BROWSERS_PATH"
)
_MARKS_OF_AN_INSTALLATION = "pyvenv.cfg conda-meta lib/python3* lib/node_modules lib/ruby lib/jvm.cfg pkg/tool Cellar"
_OF_THE_SYSTEM = {Path(name) for name in ("/bin", "/sbin", "/usr/bin", "/usr/sbin")}  # large, and never hidden
_WORD = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s'";&|()<>=]+)""")
_QUOTED_PATH = re.compile(r"""['"](/[^'"\n]+)['"]""")


class Toolchains:
    """Collects paths. Each installation is searched once."""

    def __init__(self, known: Iterable[Path] = ()) -> None:
        self.paths = set(known)
        self._homes = homes()

    def add_usual(self, project_folders: Iterable[Path]) -> None:
        self.paths |= {home() / name for name in _UNDER_HOME.split()}
        cargo = Path(os.environ.get("CARGO_HOME") or home() / ".cargo")
        self.paths |= {cargo / name for name in ("bin", "registry", "git")}
        self.paths |= {file for file in cargo.glob("config*") if not re.search(r"token|://\S*@", _text(file))}
        self.paths |= {
            home() / "Library/Application Support" / name for name in ("hatch/env", "pdm/venvs", "uv/python")
        }
        self._add_editables(home() / ".local")
        self._add_program(Path(sys.executable))
        for folder in project_folders:
            for marker in _matches(folder, "*/pyvenv.cfg"):
                self._add_prefix(marker.parent)

    def add_named_in(self, environment: Mapping[str, str]) -> None:
        def folders(*names: str) -> list[Path]:
            entries = (entry for name in names for entry in environment.get(name, "").split(os.pathsep))
            return [Path(entry) for entry in entries if entry.startswith("/")]

        for folder in folders("PATH"):
            self._add_programs_in(folder)
        for prefix in folders("VIRTUAL_ENV", "CONDA_PREFIX"):
            self._add_prefix(prefix)
        self.paths |= {*folders(*_NAMING_FOLDERS.split()), *(folder / "pkg/mod" for folder in folders("GOPATH"))}

    def add_run_by(self, command: str, root: Path) -> None:
        """Adds the programs that a command runs. Other files that it names stay hidden."""
        folder, last = root, ""
        for match in _WORD.finditer(command):
            word = match[1] or match[2] or match[3] or ""
            folder, last = root / word if last == "cd" else folder, word
            name = re.sub(r"^(~|\$HOME)/", lambda _: f"{home()}/", word)
            path = Path(os.path.normpath(folder / name if os.path.isfile(folder / name) else root / name))  # noqa: PTH113
            if "/" not in word or not os.path.isfile(path):  # noqa: PTH113 (a word may be too long for a name)
                continue
            in_bin = path.parent.name == "bin"
            is_called = command[: match.start()].rstrip(" \t")[-1:] in ";&|(\n"
            if (in_bin and path.name == "activate") or (os.access(path, os.X_OK) and (in_bin or is_called)):
                self._add_program(path)

    def _add_programs_in(self, folder: Path) -> None:
        if real(folder) in _OF_THE_SYSTEM:
            return
        self.paths.add(folder)
        if folder.name == "shims" and not self._is_shared(folder.parent):  # pyenv, rbenv, asdf, mise
            self.paths.add(folder.parent)
            for version in _matches(folder.parent, "versions/*"):
                self._add_prefix(version)
        elif folder.name == "bin":
            self._add_prefix(folder.parent)
        is_users_own = any(real(folder).is_relative_to(place) for place in self._homes)
        for program in _matches(folder, "*"):
            if (is_users_own or _leads_elsewhere(program)) and os.access(program, os.X_OK):
                self._add_program(program)

    def _add_program(self, program: Path) -> None:
        if program in self.paths or not os.path.isfile(program):  # noqa: PTH113
            return
        self.paths.add(program)
        target = real(program)
        for folder in (program.parent, target.parent):
            if folder.name == "bin":
                self._add_prefix(folder.parent)
        self.paths |= {folder for folder in target.parents if folder.name == "node_modules"}
        if interpreter := re.match(r"#!\s*(/[^\s\0]+)", _text(target, 300)):
            self._add_program(Path(interpreter[1]))

    def _add_prefix(self, prefix: Path) -> None:
        """`prefix` is the folder above a `bin`. It may be an installation, or just a folder of the user's."""
        if prefix / "lib" in self.paths or self._is_shared(prefix):
            return
        self.paths |= {prefix / name for name in ("bin", "lib", "lib64", "libexec")}
        if any(_matches(prefix, mark) for mark in _MARKS_OF_AN_INSTALLATION.split()):
            self.paths.add(prefix)
            self._add_program(prefix / "bin/python")
            self._add_editables(prefix)
            for base in re.findall(r"^home = (/.*)", _text(prefix / "pyvenv.cfg"), re.MULTILINE):
                self._add_prefix(Path(base).parent)

    def _add_editables(self, prefix: Path) -> None:
        for packages in _matches(prefix, "lib/python*/site-packages"):
            for file in _matches(packages, "*.pth"):
                lines = (line.strip() for line in _text(file).splitlines())
                self.paths |= {packages / line for line in lines if line.startswith(("/", "."))}
            for file in _matches(packages, "_*editable*.py"):
                for module in _QUOTED_PATH.findall(_text(file)):
                    self.paths |= {Path(module), Path(f"{module}.py")}

    def _is_shared(self, folder: Path) -> bool:
        """Whether a folder, such as home or ~/.local, holds much more than one tool."""
        return any((place / ".local/share").is_relative_to(real(folder)) for place in self._homes)


def _leads_elsewhere(link: Path) -> bool:
    with suppress(OSError):
        return "/" in str(link.readlink())
    return False


def _matches(folder: Path, pattern: str) -> list[Path]:
    with suppress(OSError):
        return list(folder.glob(pattern))
    return []


def _text(file: Path, most: int = 100_000) -> str:
    with suppress(OSError), file.open("rb") as stream:
        return os.fsdecode(stream.read(most))
    return ""
