"""The few lines beside a definition that a small model needs: a failure, its callers, the code that it is to use."""

import re
from collections.abc import Sequence
from textwrap import dedent

from residents.domain.evidence import Result
from residents.domain.paths import is_test
from residents.domain.wording import clip, first_line, mentions
from residents.families.file.strict.asker import Asker
from residents.families.file.strict.function import SourceFunction
from residents.syntax.outline import outline_of
from residents.verify.sources import source_of_test

_TEST_CHARACTERS = 400
_LINE_CHARACTERS = 160
_MOST_LINES = 3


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


def _listed(title: str, lines: list[str]) -> str:
    short = [f"`{line.strip()}`" for line in dict.fromkeys(lines) if len(line) < _LINE_CHARACTERS][:_MOST_LINES]
    return f"{title}: {', '.join(short)}" if short else ""
