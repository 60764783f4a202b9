"""The flags that several commands share. Each is a setting of the same name."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

HERE = Path()
Flags = dict[str, Any]
Repo = Annotated[Path, Option("--repo", metavar="DIR", help="The project's folder.")]
Run = Annotated[str | None, Argument(metavar="[RUN]", help="A run's id, or its end. Default: the latest.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object; progress goes to standard error.")]
RecipeName = Annotated[str, Option("--recipe", metavar="NAME", help="Follow this recipe. It needs no task.")]
Files = Annotated[
    list[str] | None, Option("--file", metavar="PATH", help="Start from this file, existing or new. Repeatable.")
]


def _flag(name: str, kind: Any, metavar: str | None, text: str, spelling: str = "") -> inspect.Parameter:
    option = Option(spelling or f"--{name.replace('_', '-')}", metavar=metavar, help=text, show_default=False)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


CHECKS = [
    _flag("check", list[str], "CMD", "A shell command that judges the change. Repeatable. Default: detected."),
    _flag(
        "seed_faults", float, "SECONDS", "Spend this long on finding changed lines in which the checks miss a fault."
    ),
    _flag("timeout", float, "SECONDS", "The deadline for each check. Default: 600."),
    _flag("sandbox", str, "KIND", "The kind of sandbox. Default: the best that works."),
    _flag("allow_read", list[Path], "PATH", "Let checks read this path. Repeatable."),
    _flag("allow_write", list[Path], "PATH", "Let checks write to this path. Repeatable."),
    _flag("allow_env", list[str], "NAME", "Pass this variable to checks. Repeatable."),
    _flag("allow_network", bool, None, "Let checks use the network."),
    _flag("max_memory", int, "MB", "The memory that a check may use."),
]
MODELS = [
    _flag("model", str, "MODEL", "local:ID_OR_PATH, PROVIDER:NAME, or a NAME at --base-url. Default: embedded."),
    _flag("base_url", str, "URL", "Any Chat Completions server."),
    _flag("api_key_env", str, "NAME", "The variable that holds the server's key."),
    _flag("activation_model", str, "MODEL", "The model that reads the task and chooses the files."),
    _flag("diagnosis_model", str, "MODEL", "The model that diagnoses failures."),
    _flag("escalate_to", str, "MODEL", "A stronger model, for a resident that is stuck."),
    _flag("fallback_model", str, "MODEL", "Takes over when a model is down, overloaded or out of quota."),
    _flag("effort", str, "low|medium|high", "How hard a reasoning model thinks. Default: its own."),
    _flag("temperature", float, "T", "From 0 to 2. Default: 0, or a reasoning model's own."),
    _flag("max_reply_tokens", int, "N", "The longest reply, thinking included. Default: by the model."),
    _flag("context_window", int, "TOKENS", "The model's window, where its server does not say."),
    _flag("concurrency", int, "N", "Requests at once. Default: the server's slots."),
    _flag("policy", str, "auto|light|balanced|strict", "How much structure the model is given."),
    _flag("max_minutes", float, "N", "End with the best round so far after this long."),
    _flag("max_residents", int, "N", "The most files that get a resident. Default: 25."),
    _flag("max_messages", int, "N", "The most messages that residents may send. Default: 100."),
    _flag("max_cost", float, "DOLLARS", "The most that model calls may cost."),
    _flag("max_tokens", int, "N", "The most tokens, in and out together."),
]
SHELL = [
    _flag("shell", str, "sandbox|machine|off", "Where the shell resident acts. machine is for disposable containers."),
    _flag("allow_command", list[str], "WORDS", "Say yes to a command that begins so, if the guard asks. Repeatable."),
    _flag("deny_command", list[str], "WORDS", "Refuse a command that begins so. Repeatable."),
]
LIMITS_OF_A_COMMAND = [
    _flag("allow_read", list[Path], "PATH", "Let the command and the checks read this path. Repeatable."),
    _flag("allow_write", list[Path], "PATH", "Let them write to this path, such as .git. Repeatable."),
    _flag("allow_env", list[str], "NAME", "Pass this variable to them. Repeatable."),
    _flag("allow_network", bool, None, "Let them use the network."),
    _flag("max_memory", int, "MB", "The memory that they may use."),
    _flag("max_minutes", float, "N", "Stop the command after this long."),
]
CHANGES = [
    _flag("rounds", int, "N", "The most rounds. Default: 4."),
    _flag("apply", bool, None, "Write a change that passes to the tree. Default: yes.", "--apply/--no-apply"),
    _flag(
        "format", bool, None, "Run the project's formatter on the changed lines. Default: yes.", "--format/--no-format"
    ),
    _flag(
        "after_edit",
        list[str],
        "CMD",
        "Run this on the draft before the checks; {files} names what changed. Repeatable.",
    ),
    _flag("after_run", list[str], "CMD", "Run this in your tree, with no sandbox, when the run has ended. Repeatable."),
    _flag("commit", bool, None, "Commit the applied files, and only those."),
    _flag(
        "accept_unverified",
        bool,
        None,
        "Exit with 0 for an unproven change, and apply it even if a small model wrote it.",
    ),
    _flag("allow_test_changes", bool, None, "Permit changed expectations in tests; they are listed."),
    _flag(
        "allow", list[str], "RULE", "Permit what this rule of the audit flags; each finding names its rule. Repeatable."
    ),
    _flag("yes", bool, None, "Accept an estimate without asking. In a conversation, also start and apply."),
    _flag("memory", bool, None, "Use and keep facts from verified runs. Default: yes.", "--memory/--no-memory"),
]
AFTER_THE_VERDICT = ("apply", "commit", "accept_unverified")


def only(*names: str) -> list[inspect.Parameter]:
    known = {flag.name: flag for flag in (*CHECKS, *MODELS, *SHELL, *CHANGES)}
    return [known[name] for name in names]


def without(group: list[inspect.Parameter], *names: str) -> list[inspect.Parameter]:
    return [flag for flag in group if flag.name not in names]


def with_flags(*groups: list[inspect.Parameter]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add these flags to a command, which receives those that were given as its `flags`."""
    added = [parameter for group in groups for parameter in group]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def call(**arguments: Any) -> None:
            given = {parameter.name: arguments.pop(parameter.name) for parameter in added}
            command(**arguments, flags={name: value for name, value in given.items() if value not in (None, [])})

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "flags"]
        vars(call)["__signature__"] = inspect.Signature([*own, *added])
        call.__annotations__ = {parameter.name: parameter.annotation for parameter in [*own, *added]}
        return call

    return decorate
