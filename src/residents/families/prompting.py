"""Filling in prompts, and the parts that several of them share."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from textwrap import dedent

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from residents.domain.causes import causes_of
from residents.domain.evidence import Evidence, Result
from residents.domain.wording import clip, counted
from residents.verify.sources import source_of_test
from residents.workspace.disk import read_file
from residents.workspace.document import text_of
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

_MOST_FAILURES_SHOWN = 4
_MOST_DIAGNOSTICS_SHOWN = 30
_FEW_FAILURES = 10
_UNTRACED = Evidence()


def render(package: str, template: str, **values: object) -> str:
    """Fill in `prompts/TEMPLATE.jinja` of that package."""
    return _environment(package).get_template(f"{template}.jinja").render(values).strip()


def fenced(text: str, language: str = "") -> str:
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def describe_failures(
    failures: Sequence[Result], tree: Tree, draft: Draft, room: int, traced: Evidence = _UNTRACED
) -> str:
    """One example of each cause, then of other distinct failures, with their tests, within `room` characters."""
    diagnostics = [failure for failure in failures if failure.kind == "diagnostic"][:_MOST_DIAGNOSTICS_SHOWN]
    tests = [failure for failure in failures if failure.kind != "diagnostic"]
    distinct = {(failure.message, failure.frames[-1:]): failure for failure in reversed(tests)}
    causes = {cause[0]: len(cause) for cause in causes_of(tests, traced)}
    more = reversed(distinct.values()) if len(failures) <= _FEW_FAILURES else ()
    others = list(dict.fromkeys([*causes, *more]))[:_MOST_FAILURES_SHOWN]
    parts = ["\n".join(map(_describe_diagnostic, diagnostics))] if diagnostics else []
    share = room // max(len(others) + len(parts), 1)
    for failure in others:
        source = dedent(source_of_test(failure, tree, draft))
        test = f"\nThe test:\n{fenced(clip(source, share // 2))}" if source else ""
        alike = causes.get(failure, 1) - 1 if len(failures) > _FEW_FAILURES else 0
        heading = f"{failure.id}, and {alike} more that seem to have its cause" if alike else failure.id
        parts.append(f"{heading}\n{clip(failure.trace or failure.message, share // 2)}{test}")
    covered = sum(causes[failure] for failure in others) if len(failures) > _FEW_FAILURES else len(others)
    if rest := len(failures) - len(diagnostics) - covered:
        parts.append(f"({counted(rest, 'more failure')})")
    return clip("\n\n".join(parts), room)


def project_rules(address: str, tree: Tree) -> str:
    """The `AGENTS.md` and `CLAUDE.md` files from the repository's root down to this file's folder."""
    folders = [*PurePosixPath(tree.prefix, address or "_").parents][::-1]
    top = tree.root.parents[tree.prefix.count("/") - 1] if tree.prefix else tree.root
    files = (top / folder / name for folder in folders for name in ("AGENTS.md", "CLAUDE.md"))
    texts = (_rules_in(file, tree) for file in files if not file.is_symlink())
    return "\n\n".join(dict.fromkeys(filter(None, texts)))


def _rules_in(file: Path, tree: Tree) -> str:
    if file.is_relative_to(tree.root):
        text = source_of(file.relative_to(tree.root).as_posix(), tree, Draft())
    else:
        text = text_of(file.name, read_file(file))
    return text.replace("@AGENTS.md", "").strip()  # so a CLAUDE.md includes the other


def _describe_diagnostic(failure: Result) -> str:
    line = f":{failure.frames[-1].line}" if failure.frames else ""
    return f"{failure.path}{line}: {failure.message}"


@cache
def _environment(package: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package, "prompts"), PackageLoader("residents.families", "prompts")])
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters["fenced"] = fenced
    return environment
