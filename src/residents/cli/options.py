"""The flags and arguments that several commands share. A flag in one of the lists is a setting of the same name."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Annotated, Any

import typer

# Each help text gives its default in words, so that `--help` and the manual say the same.
Option = partial(typer.Option, show_default=False)
Argument = partial(typer.Argument, show_default=False)

HERE = Path()
Flags = dict[str, Any]
Repo = Annotated[Path, Option("--repo", metavar="DIR", help="The project's folder. Default: the current folder.")]
Run = Annotated[
    str | None, Argument(metavar="[RUN]", help="The id of a run, or the last part of it. Default: the latest run.")
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object. Progress goes to standard error.")]
RecipeName = Annotated[
    str, Option("--recipe", metavar="NAME", help="Make the change that this saved recipe describes. No task is needed.")
]
Files = Annotated[
    list[str] | None,
    Option("--file", metavar="PATH", help="Name a file, existing or new, that the task is about. Repeatable."),
]


def _flag(name: str, kind: Any, metavar: str | None, text: str, spelling: str = "") -> inspect.Parameter:
    option = Option(spelling or f"--{name.replace('_', '-')}", metavar=metavar, help=text)
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


CHECKS = [
    _flag(
        "check",
        list[str],
        "CMD",
        "A shell command that tests the change, such as 'pytest'. Repeatable. Default: found from the project's files.",
    ),
    _flag(
        "seed_faults",
        float,
        "SECONDS",
        "Spend this long putting small bugs into the changed lines, and report those that the checks miss. "
        "Default: off.",
    ),
    _flag("timeout", float, "SECONDS", "Stop a check that takes longer than this. Default: 600."),
    _flag(
        "sandbox",
        str,
        "KIND",
        "The sandbox that commands run in: bubblewrap, namespaces, landlock, seatbelt or none. Default: auto, "
        "the first that works here.",
    ),
    _flag("allow_read", list[Path], "PATH", "Let checks read this path, which the sandbox would hide. Repeatable."),
    _flag("allow_write", list[Path], "PATH", "Let checks write to this path. What they write there stays. Repeatable."),
    _flag("allow_env", list[str], "NAME", "Pass this environment variable to checks. Repeatable."),
    _flag("allow_network", bool, None, "Let checks use the network. Default: no."),
    _flag("max_memory", int, "MB", "The most memory that a check may use. Default: 80% of the machine's."),
]
MODELS = [
    _flag(
        "model",
        str,
        "MODEL",
        "The model to use: PROVIDER:NAME, local:ID_OR_PATH, or the name of a model at --base-url. Default: a "
        "small model that is downloaded and run on this machine.",
    ),
    _flag("base_url", str, "URL", "The address of a server that offers OpenAI's Chat Completions API."),
    _flag(
        "api_key_env",
        str,
        "NAME",
        "The environment variable that holds the API key. Default: the provider's usual one, or "
        "RESIDENTS_API_KEY for --base-url.",
    ),
    _flag(
        "activation_model",
        str,
        "MODEL",
        "The model that reads the task and chooses the files. Default: that of --model.",
    ),
    _flag("diagnosis_model", str, "MODEL", "The model that works out why a check failed. Default: that of --model."),
    _flag(
        "escalate_to",
        str,
        "MODEL",
        "A stronger model that takes over a file when the first model is stuck. Default: none.",
    ),
    _flag(
        "fallback_model",
        str,
        "MODEL",
        "A model that takes over when another is down, overloaded or out of quota. Default: none.",
    ),
    _flag("effort", str, "low|medium|high", "How hard a reasoning model thinks. Default: the model's own setting."),
    _flag(
        "temperature",
        float,
        "T",
        "The sampling temperature, from 0 to 2. Default: 0, or a reasoning model's own setting.",
    ),
    _flag(
        "max_reply_tokens",
        int,
        "N",
        "The most tokens in one reply, thinking included. Default: chosen to suit the model.",
    ),
    _flag(
        "context_window",
        int,
        "TOKENS",
        "The size of the model's context window. Default: what its server reports, or else 32768.",
    ),
    _flag(
        "concurrency",
        int,
        "N",
        "The most requests that are sent to the model at once. Default: chosen to suit the server.",
    ),
    _flag(
        "policy",
        str,
        "auto|light|balanced|strict",
        "How closely the model is guided. light suits a large model, and strict a small one. Default: auto, "
        "which goes by the model's size and its mistakes.",
    ),
    _flag(
        "max_minutes", float, "N", "Stop after this many minutes, and keep the best attempt so far. Default: no limit."
    ),
    _flag(
        "max_residents",
        int,
        "N",
        "The most files that the model may work on in one run. Each has its own agent, called a resident. Default: 25.",
    ),
    _flag(
        "max_messages", int, "N", "The most messages that residents may send to each other in one run. Default: 100."
    ),
    _flag("max_cost", float, "DOLLARS", "Stop when model calls have cost this much. Default: no limit."),
    _flag(
        "max_tokens",
        int,
        "N",
        "Stop when model calls have used this many tokens, input and output together. Default: no limit.",
    ),
]
MODEL_FOR_REFACTOR = [
    _flag(
        "model",
        str,
        "MODEL",
        "A model to edit the uses that Residents is unsure of. Default: none, so they are listed.",
    )
]
SHELL = [
    _flag(
        "shell",
        str,
        "sandbox|machine|off",
        "Where the model may run shell commands. machine lifts the sandbox, so use it only in a disposable "
        "container. Default: sandbox.",
    ),
    _flag(
        "allow_command",
        list[str],
        "WORDS",
        "Run a command that starts with these words without asking you first. Repeatable.",
    ),
    _flag("deny_command", list[str], "WORDS", "Refuse any command that starts with these words. Repeatable."),
]
LIMITS_OF_A_COMMAND = [
    _flag("allow_read", list[Path], "PATH", "Let the command and the checks read this path. Repeatable."),
    _flag(
        "allow_write",
        list[Path],
        "PATH",
        "Let the command and the checks write to this path, such as .git. Repeatable.",
    ),
    _flag("allow_env", list[str], "NAME", "Pass this environment variable to the command and the checks. Repeatable."),
    _flag("allow_network", bool, None, "Let the command and the checks use the network. Default: as the profile says."),
    _flag(
        "max_memory",
        int,
        "MB",
        "The most memory that the command or a check may use. Default: the profile's limit, or 80% of the machine's.",
    ),
    _flag(
        "max_minutes",
        float,
        "N",
        "Stop the command after this many minutes. Default: the profile's limit, if it has one.",
    ),
]
CHANGES = [
    _flag(
        "rounds",
        int,
        "N",
        "The most attempts at the task. Each attempt edits files and then runs the checks. Default: 4.",
    ),
    _flag(
        "apply",
        bool,
        None,
        "Write the change to your files if it passes the checks. With --no-apply it is kept for `residents "
        "diff` and `residents apply`. Default: --apply.",
        "--apply/--no-apply",
    ),
    _flag(
        "format",
        bool,
        None,
        "Run the project's formatter on the changed lines. Default: --format.",
        "--format/--no-format",
    ),
    _flag(
        "after_edit",
        list[str],
        "CMD",
        "Run this command in the sandbox after the edits and before the checks. {files} stands for the "
        "changed files. Repeatable.",
    ),
    _flag(
        "after_run",
        list[str],
        "CMD",
        "Run this command in the project, outside the sandbox, when the run has ended. Repeatable.",
    ),
    _flag("commit", bool, None, "Make a git commit of the files that the change touches. Default: no."),
    _flag(
        "accept_unverified",
        bool,
        None,
        "Count a change that breaks nothing but is not proven as a success: exit with 0, and apply it even if "
        "a small model wrote it. Default: no.",
    ),
    _flag(
        "allow_test_changes",
        bool,
        None,
        "Allow the change to alter what existing tests expect. Each such test is listed. Default: no.",
    ),
    _flag(
        "allow",
        list[str],
        "RULE",
        "Allow edits that this audit rule objects to. The audit looks for ways of cheating the checks, and "
        "each finding names its rule. Repeatable.",
    ),
    _flag(
        "yes",
        bool,
        None,
        "Go ahead with a large change without asking. In chat, also start and apply each change without "
        "asking. Default: no.",
    ),
    _flag(
        "memory",
        bool,
        None,
        "Use the facts that earlier verified runs found, and save new ones. Default: --memory.",
        "--memory/--no-memory",
    ),
]
RUN_FLAGS = [*MODELS, *CHECKS, *CHANGES, *SHELL]
AFTER_THE_VERDICT = ("apply", "commit", "accept_unverified")


def only(*names: str) -> list[inspect.Parameter]:
    known = {flag.name: flag for flag in RUN_FLAGS}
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
