"""Static diagnostics with no set-up: ty for Python, and elsewhere the compiler that the project has."""

import json
import re
import shlex
import shutil
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from posixpath import dirname

from ty import find_ty_bin

from residents.checks.runner import Checker
from residents.domain.evidence import CheckRun
from residents.sandbox.sandbox import Sandbox
from residents.workspace.document import text_of
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_MOST_PATHS = 500  # a longer command line may be refused
_ROOT = "\0"
_TYPESCRIPT = {"noEmit": True, "allowJs": True, "checkJs": True, "skipLibCheck": True, "rootDir": "/"}
_ONLY_FOR_BUILDS = ("composite", "incremental", "isolatedDeclarations", "emitDeclarationOnly", "noCheck")
_WITHOUT_CONFIGURATION = {"module": "preserve", "target": "esnext", "jsx": "preserve", "strict": False}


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

    async def run(self, tool: StaticTool, paths: Sequence[str], draft: Draft) -> CheckRun | None:
        """None if the tool is not installed."""
        files = {path for path in (*self.tree.files(), *draft.changes) if not draft.is_deleted(path)}
        if not (command := tool.command(paths, files - draft.moves.keys(), self.tree)):
            return None
        return (await Checker(self.sandbox, self.tree, [command], self.timeout).run(draft)).runs[0]


def _arguments(paths: Sequence[str]) -> str:
    return shlex.join(f"./{path}" for path in paths)


def _above(path: str, name: str, files: Collection[str]) -> str:
    """The nearest file of that name."""
    return next((found for folder in PurePosixPath(path).parents if (found := str(folder / name)) in files), "")


def _ty(paths: Sequence[str], files: Collection[str], _tree: Tree) -> str:
    """Each folder that holds a top package may be on the path, as `src` and `lib` are."""
    packages = {dirname(path) for path in files if path.endswith("/__init__.py")}
    tops = {top for path in paths for top in map(str, PurePosixPath(path).parents) if top in packages}
    roots = {dirname(top) for top in tops if not packages.intersection(map(str, PurePosixPath(top).parents))}
    options = [f"--extra-search-path=./{root}" for root in sorted(roots - {""})[:20]]
    chosen = paths if len(paths) <= _MOST_PATHS else sorted({path.partition("/")[0] for path in paths})
    return f"{shlex.join([find_ty_bin(), 'check', '--output-format=concise', *options])} {_arguments(chosen)}"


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


TOOLS = (
    StaticTool("ty", ("python",), _ty),
    StaticTool("tsc", ("javascript", "typescript"), _tsc, ("tsc",)),
    StaticTool("go vet", ("go",), _in_projects("go", "go.mod", "vet ./..."), ("go",)),
    StaticTool(
        "cargo check",
        ("rust",),
        _in_projects("cargo", "Cargo.toml", "check --offline --all-targets --keep-going"),
        ("cargo",),
    ),
    StaticTool("javac", ("java",), _javac, ("maven",)),
    StaticTool("cc", ("c", "cpp"), _cc, ("ctest",)),
)
