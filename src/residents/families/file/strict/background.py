"""The few lines beside a definition that a small model needs: a failure, its callers, the code that it is to use."""

import re
from collections.abc import Sequence
from textwrap import dedent

from residents.domain.evidence import Result
from residents.domain.operation import split_place
from residents.domain.paths import is_test
from residents.domain.wording import clip, first_line, mentions
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.function import SourceFunction, code_of
from residents.families.file.strict.sites import EditSite
from residents.families.prompting import fenced
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import owner_of
from residents.verify.sources import source_of_test

_TEST_CHARACTERS = 400
_LINE_CHARACTERS = 160
_MOST_LINES = 3
_TASK_CHARACTERS = 600
_CODE_CHARACTERS = 500
_MOST_DEFINITIONS = 2


def failing_test(asker: Asker, name: str, failures: Sequence[Result]) -> tuple[str, str]:
    """The code and the message of the failure that is nearest to this definition."""
    tests = {failure: source_of_test(failure, asker.context.tree, asker.briefing.draft) for failure in failures}
    if not tests:
        return "", ""
    failure = min(tests, key=lambda failure: (not mentions(tests[failure], name), len(tests[failure])))
    code = dedent(tests[failure].partition("\n")[2]) if failure.kind == "test" else ""
    if not code or len(code) > _TEST_CHARACTERS:
        code = failing_line(asker, failure) or code
    message = first_line(failure.message, 200) if failure.kind == "test" else clip(failure.message, 300)
    return clip(code, _TEST_CHARACTERS), re.sub(r"^exit status \d+: ", "", message)


def failing_line(asker: Asker, failure: Result) -> str:
    for frame in [frame for frame in failure.frames if is_test(frame.path)][-1:]:
        lines = asker.source(frame.path).split("\n")
        return "".join(lines[frame.line - 1 : frame.line]).strip()
    return ""


def for_change(asker: Asker, site: EditSite, text: str, instruction: str) -> str:
    """The instruction may be one part of the task, so the whole comes with it, and what a program has done of it."""
    task, function = asker.briefing.task, SourceFunction.find(asker.path, text, site.name)
    operations = sorted(map(str, asker.operations_made), key=lambda line: asker.path not in line)
    parts = [
        *_related_code(asker, site, text),
        constants(function) if function else "",
        "" if task.text in instruction or task.job == "fix" else f"The whole task: {clip(task.text, _TASK_CHARACTERS)}",
        f"{_listed('Already done', operations)}. Do only the rest." if operations else "",
    ]
    return "\n".join(filter(None, parts))


def callers(asker: Asker, function: SourceFunction) -> str:
    index, call = asker.context.index, re.compile(rf"(?<!def )\b{re.escape(function.name)}\(")
    users = [lead.path for lead in index.users(function.path, function.definition.name) if not is_test(lead.path)]
    lines = [line for path in users[:_MOST_LINES] for line in index.text(path).split("\n") if call.search(line)]
    return _listed("It is used as", lines[:2])


def constants(function: SourceFunction) -> str:
    lines = [
        function.lines[definition.start - 1]
        for definition in outline_of(function.path, function.text).definitions
        if definition.kind == "variable" and definition.start == definition.end
        if mentions(function.code, definition.name)
    ]
    return _listed("Elsewhere in the file", lines)


def _related_code(asker: Asker, site: EditSite, text: str) -> list[str]:
    """A new definition sees the task's other places. An old one sees those that are new, and what changed under it."""
    spec, own = asker.spec, (asker.path, site.name)
    places = [split_place(place) for place in (*spec.subjects, *spec.preserved)]
    if code_of(asker.path, text, site.name) or site.lines:
        places = [(path, name) for path, name in places if not asker.context.index.outline(path).find(name)]
    elif owner := owner_of(site.name):
        places.insert(0, (asker.path, owner))
    changed = [(callee.path, callee.change.name) for callee in site.callees if callee.change.kind == "result"]
    shown = [
        f"In {path}:\n{fenced(clip(dedent(code), _CODE_CHARACTERS), language_of(path))}"
        for path, name in dict.fromkeys([*changed, *places])
        if (path, name) != own and (code := code_of(path, text if path == asker.path else asker.source(path), name))
    ]
    return shown[:_MOST_DEFINITIONS]


def _listed(title: str, lines: list[str]) -> str:
    short = [f"`{line.strip()}`" for line in dict.fromkeys(lines) if len(line) < _LINE_CHARACTERS][:_MOST_LINES]
    return f"{title}: {', '.join(short)}" if short else ""
