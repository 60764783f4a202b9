"""`app` holds every command with its arguments. A command imports its work when it runs, so that `--help` is quick."""

import gc
import io
import os
import sys
from itertools import takewhile
from pathlib import Path
from typing import Annotated

from typer import Exit, Typer

from residents.cli import evidence_commands, serving_commands
from residents.cli.groups import Grouped
from residents.cli.library_commands import library, memory
from residents.cli.options import (
    AFTER_THE_VERDICT,
    CHECKS,
    HERE,
    MODEL_FOR_REFACTOR,
    MODELS,
    RUN_FLAGS,
    SHELL,
    Argument,
    Files,
    Flags,
    Json,
    Option,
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
    help="Say what you want changed. Residents makes the change across your project, and checks it by running it."
    "\n\n`residents COMMAND --help` explains a command and its flags.",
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
    str | None,
    Argument(metavar="TASK", help="What should change, in your own words. Give - to read it from standard input."),
]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"residents {version('residents')}")
        raise Exit


@app.callback()
def options(
    _: Annotated[bool, Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    pass


@app.command()
@with_flags(RUN_FLAGS)
def chat(
    *,
    repo: Repo = HERE,
    files: Files = None,
    follows: Annotated[bool, Option("--continue", help="Continue the last conversation.")] = False,
    flags: Flags,
) -> None:
    """Ask questions and make changes in a conversation.

    You see each change before it is applied. Running `residents` with no command in a terminal does the same.
    """
    from residents.cli.chat.loop import converse

    converse(repo, files or [], flags, follows=follows)


@app.command()
@with_flags(RUN_FLAGS)
def run(
    task: _Task = None,
    *,
    repo: Repo = HERE,
    files: Files = None,
    recipe: RecipeName = "",
    follows: Annotated[
        bool, Option("--continue", help="Treat the task as a follow-up to the last run, and build on its change.")
    ] = False,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Make a change that you describe in your own words.

    A model edits a draft of the project, and your checks (tests, linters or a build) run on that draft in a sandbox.
    The change is written to your files only if nothing breaks. `residents undo` takes it back.
    """
    from residents.cli import run as work

    if recipe:
        work.follow_recipe(repo, recipe, task or "", files or [], flags, as_json, follows=follows)
    work.start(repo, "continue" if follows else "run", task or "", files or [], flags, as_json)


@app.command()
@with_flags(RUN_FLAGS)
def fix(*, repo: Repo = HERE, files: Files = None, as_json: Json = False, flags: Flags) -> None:
    """Make the failing tests and other checks pass.

    Residents runs the checks to see what fails, and a model changes the code. Changing what a test expects does not
    count as a fix.
    """
    from residents.cli import run as work

    work.start(repo, "fix", "", files or [], flags, as_json)


@app.command()
@with_flags(MODEL_FOR_REFACTOR, without(RUN_FLAGS, "model"))
def refactor(
    operations: Annotated[
        list[str],
        Argument(
            metavar="OPERATION...",
            help="The operations, which are made in order. Give - to read them from standard input.",
        ),
    ],
    *,
    repo: Repo = HERE,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Rename, move, delete or rewrite code exactly, with no model.

    Every use is updated, and the checks are run before the change is applied. The operations look like this:

    \b
    rename shop/price.py::total to net_total        also Class.method, a constant, or a parameter: total(old)
    rename shop/price.py to shop/cost.py            a file or a folder
    move shop/a.py::f, shop/a.py::G to shop/b.py    also out of a class, or into one: to shop/b.py::Cart
    merge shop/old.py into shop/new.py
    delete shop/price.py::legacy
    signature total(..., log=False) passing log=True
    signature total(..., currency="EUR") from checkout      passes it down from that caller
    rewrite `$S.has_key($K)` to `$K in $S`

    Put each operation in single quotes. You can leave out the path where a name is unique. End an operation with
    `in GLOB` or `except GLOB` to limit the files in which uses are edited. Uses that Residents is unsure of are
    listed, or are given to a model if you name one with --model.
    """
    from residents.cli import run as work

    work.refactor(repo, operations, flags, as_json)


@app.command()
@with_flags(RUN_FLAGS)
def resume(
    name: Run = None,
    *,
    repo: Repo = HERE,
    hint: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="Advice for the model, or your answer to the run's question. A success is then reported as assisted.",
        ),
    ] = None,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Continue a run that was interrupted or that failed.

    The run keeps its settings, unless you give other flags.
    """
    from residents.cli import run as work

    work.resume(repo, name, hint, flags, as_json)


@app.command()
@with_flags(RUN_FLAGS)
def review(
    *,
    repo: Repo = HERE,
    base: Annotated[
        str, Option(metavar="REF", help="The branch, commit or checkpoint to compare with. Default: HEAD.")
    ] = "HEAD",
    task: Annotated[
        str,
        Option(
            metavar="TEXT",
            help="What the change is meant to do. A model reads this, and the change is checked against it. Give - to "
            "read it from standard input.",
        ),
    ] = "",
    files: Files = None,
    as_markdown: Annotated[
        bool, Option("--markdown", help="Print the result as Markdown, for a comment on a pull request.")
    ] = False,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Check your uncommitted changes, whoever made them.

    Residents runs the checks with and without the changes, and reports what they fix, break or leave untested. It
    changes no file, and needs a model only if you give --task.
    """
    from residents.cli import review as work

    work.start(repo, base, task, files or [], flags, as_json=as_json, as_markdown=as_markdown)


@app.command()
@with_flags(MODELS, without(CHECKS, "check"), SHELL)
def ask(
    question: Annotated[
        str, Argument(metavar="QUESTION", help="Your question. Give - to read it from standard input.")
    ],
    *,
    repo: Repo = HERE,
    to: Annotated[
        list[str] | None,
        Option(
            metavar="ADDRESS",
            help="Ask about this file, or ask this library entry, such as docs:django. Repeatable. Default: chosen "
            "from the question.",
        ),
    ] = None,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Ask a question about the project.

    The answer names its sources. No file is changed.
    """
    from residents.cli import run as work

    work.start(repo, "ask", question, to or [], flags, as_json)


@app.command()
@with_flags(without(RUN_FLAGS, *AFTER_THE_VERDICT))
def plan(
    task: Annotated[
        str | None, Argument(metavar="[TASK]", help="What should change. Leave it out to preview `residents fix`.")
    ] = None,
    *,
    repo: Repo = HERE,
    files: Files = None,
    as_json: Json = False,
    read: Annotated[
        bool, Option("--read", help="Let the model read the task, which takes one request. A local model always does.")
    ] = False,
    flags: Flags,
) -> None:
    """Preview a task without changing anything.

    It shows how the task is understood, the files that would be worked on, the prompts and an estimate of their cost.
    Nothing is sent to a model's server unless you give --read.
    """
    from residents.cli import setup as work

    work.plan(repo, task, files or [], flags, as_json, may_read=read)


@app.command()
def locate(
    text: Annotated[
        str,
        Argument(
            metavar="TEXT", help="The text of a task, an issue or a traceback. Give - to read it from standard input."
        ),
    ],
    *,
    repo: Repo = HERE,
    top: Annotated[int, Option(metavar="K", min=1, help="The most files to list. Default: 10.")] = 10,
    as_json: Json = False,
) -> None:
    """Find the files that a task, issue or traceback is about.

    The likeliest file comes first. This needs no model.
    """
    from residents.cli import locate as work

    work.locate(repo, text, top, as_json)


@app.command()
def impact(
    target: Annotated[
        str,
        Argument(
            metavar="PATH::SYMBOL",
            help="A definition, such as shop/price.py::total or a unique name. Give only the path for a whole file.",
        ),
    ],
    *,
    repo: Repo = HERE,
    as_json: Json = False,
) -> None:
    """List the files that use a function, class or file.

    This needs no model.
    """
    from residents.cli import locate as work

    work.impact(repo, target, as_json)


@app.command()
def diff(name: Run = None, *, repo: Repo = HERE) -> None:
    """Print a run's change as a patch."""
    from residents.cli import changes as work

    work.diff(repo, name)


@app.command()
def apply(
    paths: Annotated[
        list[str] | None,
        Argument(
            metavar="[PATHS]...",
            help="Apply only these files. The checks ran on the whole change, so a part of it is not verified. "
            "Default: all.",
        ),
    ] = None,
    *,
    repo: Repo = HERE,
    name: Annotated[
        str | None,
        Option("--run", metavar="RUN", help="The id of the run. Default: the latest run that made a change."),
    ] = None,
    commit: Annotated[bool, Option("--commit", help="Make a git commit of the files that the change touches.")] = False,
    force: Annotated[bool, Option("--force", help="Apply the change even if it was judged unsafe.")] = False,
) -> None:
    """Write a run's change to your files."""
    from residents.cli import changes as work

    work.apply(repo, name, paths or [], commit=commit, force=force)


@app.command()
def undo(*, repo: Repo = HERE) -> None:
    """Take back the last change that was applied."""
    from residents.cli import changes as work

    work.undo(repo)


@app.command()
def redo(*, repo: Repo = HERE) -> None:
    """Restore the change that undo last took back."""
    from residents.cli import changes as work

    work.redo(repo)


@app.command()
@with_flags(only("check", "model", "base_url", "api_key_env"))
def init(*, repo: Repo = HERE, flags: Flags) -> None:
    """Write a residents.toml with your checks and model.

    It looks for the project's test command, and offers the models that it finds on this machine.
    """
    from residents.cli import setup as work

    work.init(repo, flags)


@app.command()
@with_flags(CHECKS, MODELS)
def doctor(*, repo: Repo = HERE, as_json: Json = False, flags: Flags) -> None:
    """Test that the sandbox, the checks and the model work.

    It says what to do about each problem, and exits with 2 if there is one.
    """
    from residents.cli import setup as work

    work.doctor(repo, flags, as_json)


@app.command()
def trust(*, repo: Repo = HERE) -> None:
    """Approve this project's residents.toml and library.

    Settings that a downloaded project could misuse, such as the model's address, are ignored until you approve them.
    You must approve them again if they change.
    """
    from residents.cli import setup as work

    work.trust_settings(repo)


@app.command()
@with_flags(only("rounds"), MODELS, without(CHECKS, "check"), SHELL)
def bench(
    sources: Annotated[
        list[Path],
        Argument(metavar="TASKS...", help="The tasks: a .jsonl file, a .toml file, or a folder of such files."),
    ],
    *,
    out: Annotated[
        Path,
        Option(
            metavar="DIR",
            help="The folder for results, logs and the report. Tasks that already have a result there are skipped.",
        ),
    ],
    variant: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Run this variant of Residents, such as no-diagnosis, which leaves out one part. Repeatable. Default: "
            "full.",
        ),
    ] = None,
    first: Annotated[
        int | None, Option(metavar="N", min=1, help="Run only the first N tasks of each set. Default: all.")
    ] = None,
    chosen: Annotated[
        list[str] | None, Option("--only", metavar="ID", help="Run only the task with this id. Repeatable.")
    ] = None,
    fresh: Annotated[
        bool,
        Option("--no-reuse", help="Send every request to the model, even if its reply is stored from an earlier run."),
    ] = False,
    as_json: Json = False,
    flags: Flags,
) -> None:
    """Measure how many of a set of tasks a model solves.

    Limits such as --max-cost apply to each task separately.
    """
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
