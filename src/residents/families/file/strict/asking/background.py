"""The few lines beside a definition that a small model needs: a failure, its callers, how its file does things."""

import re
from collections.abc import Sequence
from textwrap import dedent

from residents.domain.evidence import Result
from residents.domain.paths import is_test
from residents.domain.wording import clip, first_line, mentions
from residents.families.file.strict.asking.asker import Asker
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.reading.intent import Intent
from residents.families.prompting import fenced
from residents.syntax.outline import language_of, lines_of, outline_of
from residents.verify.sources import source_of_test
from residents.workspace.editing import source_of

_TEST_CHARACTERS = 400
_LINE_CHARACTERS = 160
_MOST_LINES = 3
_MOST_KEYS = 12
_KEY = re.compile(r"""^\s*"?(\w+)"?\s*[=:]""", re.MULTILINE)


def failing_test(asker: Asker, name: str, failures: Sequence[Result]) -> tuple[str, str]:
    """The code and the message of the failure that is nearest to this definition."""
    tests = {one: source_of_test(one, asker.context.tree, asker.briefing.draft) for one in failures}
    if not tests:
        return "", ""
    failure = min(tests, key=lambda one: (not mentions(tests[one], name), len(tests[one])))
    code = dedent(tests[failure].partition("\n")[2]) if failure.kind == "test" else ""
    if not code or len(code) > _TEST_CHARACTERS:
        code = failing_line(asker, failure) or code
    message = first_line(failure.message, 200) if failure.kind == "test" else clip(failure.message, 300)
    return clip(code, _TEST_CHARACTERS), re.sub(r"^exit status \d+: ", "", message)


def failing_line(asker: Asker, failure: Result) -> str:
    for frame in [frame for frame in failure.frames if is_test(frame.path)][-1:]:
        lines = source_of(frame.path, asker.context.tree, asker.briefing.draft).split("\n")
        return "".join(lines[frame.line - 1 : frame.line]).strip()
    return ""


def reading_of_settings(asker: Asker, intent: Intent) -> str:
    """How the project reads the other keys of a settings file that the task adds to. Its own file's way first."""
    index = asker.context.index
    texts = [index.text(path) for path, names in intent.homes.items() if names and not language_of(path)]
    keys = [key for text in texts for key in _KEY.findall(text) if key not in intent.anchors][:_MOST_KEYS]
    readers = {path for key in keys for path in index.mentions(key) if language_of(path) and not is_test(path)}
    lines = [
        line
        for path in sorted(readers, key=lambda path: (path != asker.path, path))
        for line in index.text(path).split("\n")
    ]
    return _listed(
        "Another setting is read so",
        [line for line in lines if any(re.search(rf"[\"']{key}[\"']", line) for key in keys)][:1],
    )


def original_code(asker: Asker, intent: Intent) -> str:
    """What a new definition is taken from, or is to be like."""
    index = asker.context.index
    lines = next(iter(intent.copies.values()), list[str]())
    for path, name in intent.subjects[:1] if not lines and re.search(r"\b[Ee]xtract", intent.text) else ():
        lines = [lines_of(index.text(path), one) for one in index.outline(path).find(name)]
    if intent.sibling:
        path, name = intent.sibling
        return f"That of {path} is:\n{fenced(lines_of(index.text(path), index.outline(path).find(name)[-1]), 'python')}"
    return f"It must do the same as:\n{fenced(chr(10).join(lines), 'python')}" if lines else ""


def callers(asker: Asker, function: Function) -> str:
    index, call = asker.context.index, re.compile(rf"(?<!def )\b{re.escape(function.name)}\(")
    users = [lead.path for lead in index.users(function.path, function.definition.name) if not is_test(lead.path)]
    lines = [line for path in users[:_MOST_LINES] for line in index.text(path).split("\n") if call.search(line)]
    return _listed("It is used as", lines[:2])


def habits(function: Function, wanted: Sequence[str] = ()) -> str:
    """Module constants that it uses, and lines that show how this file calls what it imports."""
    outline, own = (
        outline_of(function.path, function.text),
        range(function.definition.start, function.definition.end + 1),
    )
    constants = [one for one in outline.definitions if one.kind == "variable" and one.start == one.end]
    lines = [
        function.lines[one.start - 1] for one in constants if mentions(function.code, one.name) or one.name in wanted
    ]
    imported = [each.alias for one in outline.imports for each in one.names if each.alias.isidentifier()]
    for number, line in enumerate(function.lines if wanted else (), 1):
        is_elsewhere = number not in own and outline.at(number) is not None
        lines += [line] if is_elsewhere and any(re.search(rf"\b{name}[.(\[]", line) for name in imported) else []
    return _listed("Elsewhere in the file", lines)


def _listed(title: str, lines: list[str]) -> str:
    short = [f"`{line.strip()}`" for line in dict.fromkeys(lines) if len(line) < _LINE_CHARACTERS][:_MOST_LINES]
    return f"{title}: {', '.join(short)}" if short else ""
