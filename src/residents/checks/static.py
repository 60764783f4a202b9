"""Static diagnostics with no set-up: ty for Python, and elsewhere the compiler that the project has."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from posixpath import dirname

from ty import find_ty_bin

from residents.checks.runner import Checker
from residents.domain.evidence import CheckRun
from residents.sandbox.sandbox import Sandbox
from residents.workspace.document import text_of
from residents.workspace.draft import Change, Draft, File
from residents.workspace.text import is_unicode
from residents.workspace.tree import Tree

_MOST_PATHS = 500  # a longer command line may be refused
_ROOT = "\0"
_TYPESCRIPT = {"noEmit": True, "allowJs": True, "checkJs": True, "skipLibCheck": True, "rootDir": "/"}
_ONLY_FOR_BUILDS = ("composite", "incremental", "isolatedDeclarations", "emitDeclarationOnly", "noCheck")
_WITHOUT_CONFIGURATION = {"module": "preserve", "target": "esnext", "jsx": "preserve", "strict": False}
_NEWEST_PYTHON = "3.14"
_SILENCING = re.compile(
    r"\bty(?=\s*:\s*ignore)|(?<=@)ts(?=-(?:ignore|nocheck|expect-error))|@(?=(?:\w+\.)?no_type_check\b)"
)


@dataclass(frozen=True)
class StaticTool:
    name: str
    languages: tuple[str, ...]
    command: Callable[[Sequence[str], Collection[str], Tree], str]  # for these paths; empty if it is not installed
    runners: tuple[str, ...] = ()  # a check that runs one of these has compiled the code already


@dataclass(frozen=True)
class StaticChecker:
    sandbox: Sandbox
    tree: Tree
    timeout: float
    _old_runs: dict[str, CheckRun] = field(default_factory=dict[str, CheckRun])  # by command

    async def run(self, tool: StaticTool, paths: Sequence[str], draft: Draft) -> CheckRun | None:
        """None if the tool is not installed."""
        files = {path for path in (*self.tree.files(), *draft.changes) if not draft.is_deleted(path)}
        if not (command := tool.command(paths, files - draft.moves.keys(), self.tree)):
            return None
        if not draft and command in self._old_runs:
            return self._old_runs[command]
        evidence = await Checker(self.sandbox, self.tree, [command], self.timeout).run(self._readable(paths, draft))
        if not draft and evidence.runs[0].complete:
            self._old_runs[command] = evidence.runs[0]
        return evidence.runs[0]

    def _readable(self, paths: Sequence[str], draft: Draft) -> Draft:
        """In UTF-8, which is all that ty reads, and without the comments that silence a checker. Lines hold."""
        changes = dict(draft.changes)
        for path in paths:
            if not (file := self.tree.current(path, draft)) or not (text := text_of(path, file)):
                continue
            if _SILENCING.search(text) or not is_unicode(file.data.decode(errors="surrogateescape")):
                plain = _SILENCING.sub("#", text).encode(errors="replace")
                changes[path] = Change(self.tree.read(path), File(plain, file.mode))
        return Draft(changes)


def _arguments(paths: Sequence[str]) -> str:
    return shlex.join(f"./{path}" for path in paths)


def _above(path: str, name: str, files: Collection[str]) -> str:
    """The nearest file of that name."""
    return next((found for folder in PurePosixPath(path).parents if (found := str(folder / name)) in files), "")


def _ty(paths: Sequence[str], files: Collection[str], _tree: Tree, version: str = "") -> str:
    """Without the project's settings. Each folder that holds a top package may be on the path, as `src` is."""
    packages = {dirname(path) for path in files if path.endswith("/__init__.py")}
    tops = {top for path in paths for top in map(str, PurePosixPath(path).parents) if top in packages}
    roots = {dirname(top) for top in tops if not packages.intersection(map(str, PurePosixPath(top).parents))}
    options = [f"--extra-search-path=./{root}" for root in sorted(roots - {""})[:20]]
    chosen = paths if len(paths) <= _MOST_PATHS else sorted({path.partition("/")[0] for path in paths})
    options += ["--config-file=/dev/null", "--config=analysis.respect-type-ignore-comments=false"]
    options += [f"--python-version={version}"] if version else []
    command = f"{shlex.join([find_ty_bin(), 'check', '--output-format=concise', *options])} {_arguments(chosen)}"
    python = shlex.quote(sys.base_prefix)
    # With 2 it refuses an environment that it cannot read, and can do without the libraries.
    return f'run() ({command} "$@"); run || {{ s=$?; [ $s = 2 ] || exit $s; run --python {python}; }}'


def _tsc(paths: Sequence[str], files: Collection[str], tree: Tree) -> str:
    """With settings of its own, since the project's may leave out tests and JavaScript."""
    commands: list[str] = []
    for settings in sorted({_above(path, "tsconfig.json", files) for path in paths}):
        own = [path for path in paths if _above(path, "tsconfig.json", files) == settings]
        programs = (folder / "node_modules/.bin/tsc" for folder in PurePosixPath(own[0]).parents)
        if not (tsc := next((f"./{p}" for p in programs if (tree.root / p).exists()), shutil.which("tsc"))):
            return ""
        chosen = own if len(own) <= _MOST_PATHS else sorted({path.partition("/")[0] for path in own})
        types = [f"{_ROOT}/{folder}/node_modules/@types" for folder in PurePosixPath(own[0]).parents]
        options = {**_TYPESCRIPT, "typeRoots": types}
        configuration = {
            **({"extends": f"{_ROOT}/{settings}"} if settings else {}),
            "compilerOptions": options | (_unset(tree, files) if settings else _WITHOUT_CONFIGURATION),
            "files": [f"{_ROOT}/{path}" for path in chosen if path in files],
            "include": [f"{_ROOT}/{path}" for path in chosen if path not in files],
            "exclude": [f"{_ROOT}/**/node_modules"],
        }
        text = '"$PWD"'.join(map(shlex.quote, json.dumps(configuration).split(json.dumps(_ROOT)[1:-1])))
        commands.append(f'printf %s {text} >"$TMPDIR/tsconfig.json"; {shlex.quote(tsc)} -p "$TMPDIR/tsconfig.json"')
    return _all_of(commands)


def _unset(tree: Tree, files: Collection[str]) -> dict[str, object]:
    """Only those that the project sets, since an older tsc refuses an option that it does not know."""
    settings = "".join(text_of(path, tree.read(path)) for path in files if re.search(r"tsconfig[^/]*\.json$", path))
    return {option: False for option in _ONLY_FOR_BUILDS if option in settings or option in _ONLY_FOR_BUILDS[:2]}


def _in_projects(program: str, manifest: str, command: str) -> Callable[[Sequence[str], Collection[str], Tree], str]:
    def commands(paths: Sequence[str], files: Collection[str], _tree: Tree) -> str:
        manifests = sorted({_above(path, manifest, files) for path in paths})
        if not shutil.which(program) or not all(manifests):
            return ""
        return _all_of([f"(cd {_arguments([dirname(path)])} && {program} {command})" for path in manifests])

    return commands


def _javac(_paths: Sequence[str], files: Collection[str], _tree: Tree) -> str:
    sources = sorted(path for path in files if path.endswith(".java") and not path.endswith("module-info.java"))
    if not shutil.which("javac") or len(sources) > _MOST_PATHS:
        return ""
    return f'javac -proc:none -Xmaxerrs 10000 -XDshould-stop.ifError=FLOW -d "$TMPDIR" {_arguments(sources)}'


def _cc(paths: Sequence[str], files: Collection[str], _tree: Tree) -> str:
    folders = {str(folder) for path in files if path.endswith((".h", ".hpp")) for folder in PurePosixPath(path).parents}
    sources = [path for path in paths if not PurePosixPath(path).suffix.startswith(".h")]
    if not shutil.which("cc") or not 0 < len(sources) <= _MOST_PATHS:
        return ""
    includes = shlex.join(f"-idirafter./{folder}" for folder in sorted(folders)[:_MOST_PATHS])
    return f"cc -fsyntax-only -Werror=implicit-function-declaration {includes} {_arguments(sources)}"


def _all_of(commands: Sequence[str]) -> str:
    return "status=0; " + "".join(f"{command} || status=$?; " for command in commands) + "exit $status"


NEWEST_TY = StaticTool("ty", ("python",), partial(_ty, version=_NEWEST_PYTHON))
TOOLS = (
    StaticTool("ty", ("python",), _ty),
    StaticTool("tsc", ("javascript", "typescript"), _tsc, ("tsc",)),
    StaticTool("go vet", ("go",), _in_projects("go", "go.mod", "vet -atomic ./..."), ("go",)),  # the rest is advice
    StaticTool(
        "cargo check",
        ("rust",),
        _in_projects("cargo", "Cargo.toml", "check --offline --all-targets --keep-going"),
        ("cargo",),
    ),
    StaticTool("javac", ("java",), _javac, ("maven",)),
    StaticTool("cc", ("c", "cpp"), _cc, ("ctest",)),
)
