"""The commands and their arguments. The work is imported only when one runs, so that `--help` is quick."""

import gc
import io
import os
import sys
from itertools import takewhile
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from residents.cli import evidence_commands, serving_commands
from residents.cli.groups import Grouped
from residents.cli.library_commands import library, memory
from residents.cli.options import (
    AFTER_THE_VERDICT,
    CHANGES,
    CHECKS,
    HERE,
    MODELS,
    SHELL,
    Files,
    Flags,
    Json,
    RecipeName,
    Repo,
    Run,
    only,
    with_flags,
    without,
)
from residents.cli.plain import printable, say_json
from residents.domain.errors import ResidentsError

app = Typer(
    help="Give every file a resident model. They change the repository together, and only what really ran counts.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    cls=Grouped,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
app.add_typer(evidence_commands.commands)
app.add_typer(serving_commands.commands)
app.add_typer(evidence_commands.checkpoint, name="checkpoint")
app.add_typer(library, name="library")
app.add_typer(memory, name="memory")
_Task = Annotated[
    str | None, Argument(metavar="TASK", help="What should change, or - to read that from standard input.")
]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"residents {version('residents')}")
        raise Exit


@app.callback()
def options(_: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False) -> None:
    pass


@app.command()
@with_flags(CHANGES, CHECKS, SHELL, MODELS)
def chat(
    *,
    repo: Repo = HERE,
    files: Files = None,
    follows: Annotated[bool, Option("--continue", help="Take up the last conversation.")] = False,
    flags: Flags,
) -> None:
    """Ask questions and make changes in a conversation. A bare `residents` starts one too."""
    from residents.cli.chat.loop import converse

    converse(repo, files or [], flags, follows=follows)


@app.command()
@with_flags(CHANGES, CHECKS, SHELL, MODELS)
def run(
    task: _Task = None,
    *,
    repo: Repo = HERE,
    files: Files = None,
    recipe: RecipeName = "",
    follows: Annotated[bool, Option("--continue", help="Follow up on the last run.")] = False,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Carry out a task, and apply the change if the checks allow."""
    from residents.cli import run as work

    if recipe:
        work.follow_recipe(repo, recipe, task or "", files or [], flags, as_json, follows=follows)
    work.start(repo, "continue" if follows else "run", task or "", files or [], flags, as_json)


@app.command()
@with_flags(CHANGES, CHECKS, SHELL, MODELS)
def fix(*, repo: Repo = HERE, files: Files = None, as_json: Json = False, flags: Flags) -> None:
    """Make the failing checks pass, without touching the tests."""
    from residents.cli import run as work

    work.start(repo, "fix", "", files or [], flags, as_json)


@app.command()
@with_flags(CHANGES, CHECKS, SHELL, MODELS)
def refactor(
    operations: Annotated[list[str], Argument(metavar="OPERATION...", help="In order, or - for standard input.")],
    *,
    repo: Repo = HERE,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Rename, move, merge, delete or rewrite code by program, and check the result. Needs no model.

    \b
    rename shop/price.py::total to net_total        also Class.method, a constant, or a parameter: total(old)
    rename shop/price.py to shop/cost.py            a file or a folder
    move shop/a.py::f, shop/a.py::G to shop/b.py    also out of a class, or into one: to shop/b.py::Cart
    merge shop/old.py into shop/new.py
    delete shop/price.py::legacy
    signature total(..., log=False) passing log=True
    signature total(..., currency="EUR") from checkout      passes it down from that caller
    rewrite `$S.has_key($K)` to `$K in $S`

    Put each operation in single quotes. A bare name will do where it is unique, and `in GLOB` or `except GLOB` at the
    end limits the uses that are edited. Places that the program is unsure of are listed, or go to --model.
    """
    from residents.cli import run as work

    work.refactor(repo, operations, flags, as_json)


@app.command()
@with_flags(CHANGES, CHECKS, SHELL, MODELS)
def resume(
    name: Run = None,
    *,
    repo: Repo = HERE,
    hint: Annotated[str | None, Option(metavar="TEXT", help="Advice. It makes a success 'assisted'.")] = None,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Go on after an interruption or a failure."""
    from residents.cli import run as work

    work.resume(repo, name, hint, flags, as_json)


@app.command()
@with_flags(CHANGES, CHECKS, SHELL, MODELS)
def review(
    *,
    repo: Repo = HERE,
    base: Annotated[
        str, Option(metavar="REF", help="The branch, commit or checkpoint to compare with. Default: HEAD.")
    ] = "HEAD",
    task: Annotated[
        str, Option(metavar="TEXT", help="What the change is for, or - for standard input. A model reads it.")
    ] = "",
    files: Files = None,
    as_markdown: Annotated[bool, Option("--markdown", help="Print the verdict as a pull request's comment.")] = False,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Judge the change in the working tree, whoever made it. Writes nothing, and with no task needs no model."""
    from residents.cli import review as work

    work.start(repo, base, task, files or [], flags, as_json=as_json, as_markdown=as_markdown)


@app.command()
@with_flags(without(CHECKS, "check"), SHELL, MODELS)
def ask(
    question: Annotated[str, Argument(metavar="QUESTION", help="The question, or - for standard input.")],
    *,
    repo: Repo = HERE,
    to: Annotated[list[str] | None, Option(metavar="ADDRESS", help="Ask this resident. Repeatable.")] = None,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Put a question to residents. Changes nothing."""
    from residents.cli import run as work

    work.start(repo, "ask", question, to or [], flags, as_json)


@app.command()
@with_flags(without(CHANGES, *AFTER_THE_VERDICT), CHECKS, SHELL, MODELS)
def plan(
    task: Annotated[str | None, Argument(metavar="[TASK]", help="As for run. With none, the plan of fix.")] = None,
    *,
    repo: Repo = HERE,
    files: Files = None,
    as_json: Json = False,
    read: Annotated[bool, Option("--read", help="Send the one request in which the model reads the task.")] = False,
    flags: Flags,
) -> None:
    """Show how the task is read, the residents, an estimate and the prompts. Sends nothing unless --read is given."""
    from residents.cli import setup as work

    work.plan(repo, task, files or [], flags, as_json, may_read=read)


@app.command()
def locate(
    text: Annotated[str, Argument(metavar="TEXT", help="A task, an issue or a traceback, or - for standard input.")],
    *,
    repo: Repo = HERE,
    top: Annotated[int, Option(metavar="K", min=1, help="How many files.")] = 10,
    as_json: Json = False,
) -> None:
    """Rank the files that a text is about. Needs no model."""
    from residents.cli import locate as work

    work.locate(repo, text, top, as_json)


@app.command()
def impact(
    target: Annotated[str, Argument(metavar="PATH::SYMBOL", help="A definition, or just PATH for a whole file.")],
    *,
    repo: Repo = HERE,
    as_json: Json = False,
) -> None:
    """List the files that use a symbol. Needs no model."""
    from residents.cli import locate as work

    work.impact(repo, target, as_json)


@app.command()
def diff(name: Run = None, *, repo: Repo = HERE) -> None:
    """Print a run's change as a patch."""
    from residents.cli import changes as work

    work.diff(repo, name)


@app.command()
def apply(
    paths: Annotated[list[str] | None, Argument(metavar="[PATHS]...", help="A part voids the verdict.")] = None,
    *,
    repo: Repo = HERE,
    name: Annotated[str | None, Option("--run", metavar="RUN", help="Default: the latest.")] = None,
    commit: Annotated[bool, Option("--commit", help="Commit the applied files, and only those.")] = False,
    force: Annotated[bool, Option("--force", help="Apply even an unsafe change.")] = False,
) -> None:
    """Write a run's change to the tree."""
    from residents.cli import changes as work

    work.apply(repo, name, paths or [], commit=commit, force=force)


@app.command()
def undo(*, repo: Repo = HERE) -> None:
    """Take back the last applied run."""
    from residents.cli import changes as work

    work.undo(repo)


@app.command()
def redo(*, repo: Repo = HERE) -> None:
    """Take back the last undo."""
    from residents.cli import changes as work

    work.redo(repo)


@app.command()
@with_flags(only("check", "model", "base_url", "api_key_env"))
def init(*, repo: Repo = HERE, flags: Flags) -> None:
    """Find the check, choose a model, and write residents.toml."""
    from residents.cli import setup as work

    work.init(repo, flags)


@app.command()
@with_flags(CHECKS, MODELS)
def doctor(*, repo: Repo = HERE, as_json: Json = False, flags: Flags) -> None:
    """Prove the sandbox, the checks, the model and its window."""
    from residents.cli import setup as work

    work.doctor(repo, flags, as_json)


@app.command()
def trust(*, repo: Repo = HERE) -> None:
    """Honour this project's residents.toml and its library, as they are now."""
    from residents.cli import setup as work

    work.trust_settings(repo)


@app.command()
@with_flags(only("rounds"), without(CHECKS, "check"), SHELL, MODELS)
def bench(
    sources: Annotated[list[Path], Argument(metavar="TASKS...", help="A .jsonl, a .toml, or a folder of them.")],
    *,
    out: Annotated[Path, Option(metavar="DIR", help="For results, logs and the report. It goes on from there.")],
    variant: Annotated[list[str] | None, Option(metavar="NAME", help="An ablation. Repeatable. Default: full.")] = None,
    first: Annotated[int | None, Option(metavar="N", min=1, help="Only the first N tasks of each set.")] = None,
    chosen: Annotated[list[str] | None, Option("--only", metavar="ID", help="Only this task. Repeatable.")] = None,
    fresh: Annotated[bool, Option("--no-reuse", help="Ask the model even what it has answered before.")] = False,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Measure a model and the harness on tasks. Limits hold for each task."""
    from residents.cli import bench as work

    work.bench(sources, out, variant or [], first, chosen or [], flags, reuse=not fresh, as_json=as_json)


def main() -> None:
    gc.set_threshold(100_000)  # imports and syntax trees make many objects, and hardly any cycles
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        is_bare = not sys.argv[1:] and sys.stdin.isatty() and sys.stdout.isatty()
        app(["chat"] if is_bare and "_RESIDENTS_COMPLETE" not in os.environ else None, prog_name="residents")
    except (ResidentsError, OSError) as error:
        remedy = " Check the disk's free space and the permissions." if isinstance(error, OSError) else ""
        print(printable(f"error: {error}{remedy}"), file=sys.stderr)
        if "--json" in takewhile(lambda word: word != "--", sys.argv):
            say_json({"error": f"{error}{remedy}"})
        sys.exit(2)
