"""What `residents library` does for recipes."""

from pathlib import Path

from typer import Exit

from residents.app import recipes
from residents.app.interruption import until_interrupted
from residents.cli.options import Flags
from residents.cli.progress import Progress
from residents.cli.summary import command_line, show_list
from residents.cli.terminal import open_project, say, say_wrapped
from residents.domain.wording import counted
from residents.library.entry import Entry, Scope
from residents.library.recipes import FILE, is_approved, recipe_of
from residents.refactoring.source import is_javascript

_ALL = 100


def learn(
    repo: Path, run: str | None, name: str, scope: Scope, flags: Flags, *, replaces: bool, accepts_unverified: bool
) -> None:
    project = open_project(repo)
    with Progress() as progress:
        entry = until_interrupted(
            recipes.learn(
                project, run, name, scope, flags, progress, replaces=replaces, accepts_unverified=accepts_unverified
            )
        )
    show(entry)
    say("\nIt reproduces the run's change. It holds pieces of your code, so read it before you share it.")
    say(f"Next: {command_line(f'library approve {entry.address}', repo)}", "bold")


def show(entry: Entry) -> None:
    recipe = recipe_of(entry)
    marks = [
        entry.scope,
        "approved" if is_approved(entry) else "not approved",
        *["not trusted"] * (not entry.is_trusted),
    ]
    say(f"{entry.address} ({', '.join(marks)})", "bold")
    say_wrapped(recipe.description)
    say(f"File: {entry.folder / FILE}")
    behaviour = "must keep" if recipe.keeps_behaviour else "may change"
    kinds = ("JavaScript and TypeScript" if is_javascript(f"a{end}") else f"*{end}" for end in recipe.suffixes)
    say(f"It is for {', '.join(dict.fromkeys(kinds))} files, and {behaviour} their behaviour.")
    show_list("Operations", recipe.operations, _ALL)
    show_list("Imports that they may need", recipe.imports, _ALL)
    show_list("What must be left nowhere", recipe.old_forms, _ALL)
    show_list("How a model is to change that", recipe.instructions.splitlines(), _ALL)
    for example in recipe.examples:
        say("Example:", "bold")
        for sign, text, style in (("-", example.before, "red"), ("+", example.after, "green")):
            say("\n".join(f"  {sign} {line}" for line in text.split("\n")), style)


def validate(entry: Entry) -> None:
    faults, count = recipes.faults_in(entry), counted(len(recipe_of(entry).cases), "case")
    say("\n".join(faults) or f"It passes its {count}.", "red" if faults else "green")
    raise Exit(1 if faults else 0)


def approve(repo: Path, entry: Entry) -> None:
    recipes.approve(open_project(repo), entry)
    if not recipe_of(entry).cases:
        say("It has no cases, so it was not tried.", "yellow")
    say(f"{entry.address} is approved, as it is now.")
    say(f"Next: residents run --recipe {entry.name}", "bold")
    if entry.scope == "project":
        say("Only this project has it. With `library learn --scope user`, all of yours would.", "dim")
