"""Finds hard-coded answers, by comparing the literals that a change adds with those that its tests expect."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from residents.domain.evidence import Result
from residents.domain.paths import is_test
from residents.domain.verdict import Finding
from residents.domain.wording import first_line, listed, mentions
from residents.syntax.lexer import is_code
from residents.verify.audit.edits import Edit, Version, edits_of, numbered
from residents.verify.examples import MASK, Example, Masked, Value, examples_in, numbers_in
from residents.workspace.draft import Change, Draft
from residents.workspace.editing import source_of
from residents.workspace.tree import Tree

# These patterns match `Masked` code, in which `§7` stands for the eighth literal.
_CONSTANT = r"(?:§\d++|[\[(][\s\[(]*+§[§\d\s,\[\]()]{0,400}[\])])"
_VERB = r"(?:return\b|print\(|console\.log\(|fmt\.Print\w*\()"
_ANSWER = rf"(?P<answer>{_CONSTANT})(?=[ \t]*(?:[;,)}}\n]|$))"
_THEN = rf"\s*+(?:{_VERB}|[\w.]+ =)?[ \t]*{_ANSWER}"
_BRANCHES = [
    re.compile(rf"\b(?:el)?if\b(?P<when>[^\n]{{1,200}}?)(?:[:{{)]{_THEN}|[:{{]?$)", re.MULTILINE),
    re.compile(rf"(?P<answer>{_CONSTANT}) if (?P<when>[^\n]{{1,200}}?) else\b"),
    re.compile(rf"(?:return|=>?) (?P<when>[^\n?]{{1,200}})\?\s*(?P<answer>{_CONSTANT})\s*:"),
]
_ROW = re.compile(
    rf"(?:\bcase |[{{,]\s*+|^[ \t]*+)(?P<when>{_CONSTANT}(?<=[\d)])|(?<=case )[§\d, ]+)\s*(?::|=>){_THEN}", re.M
)
_EQUALS = re.compile(rf"(?:===?|\bis|\.equals\(|\.starts_?[wW]ith\() *({_CONSTANT})|({_CONSTANT}) *==")
_FIXED = re.compile(rf"(?P<verb>{_VERB}|=>)[ \t]*{_ANSWER}")
_WHOLE = re.compile(rf"(?:\breturn|\belse|[^=!<>]=|=>|[?:]|print\(|log\() *{_CONSTANT} *(?:[;,:)}}]|if\b|$)")
_NO_ANSWER = re.compile(  # compared, scaled, a key or an index
    r"(?:[=!]=|[<>]=|(?<!=)[<>]|\bin|\bcase|[\w)\]] *[*/%]+|[\w)\]]\[|\.(?:get|pop|has|set\w*)\(|attr\(\w+,) *§\d+"
    r"|§\d+(?= *(?:[=!]=|[<>]|in\b|[*/%] *[a-zA-Z(]))|(?:^|[{,]) *§\d+(?= *:)"
)
_MESSAGE = re.compile(r"\b(?:raise|throw|panic|assert|import|require)\b|(?:[eE]rr\w*|Exception|errors\.\w+|warn\w*)\(")


def hard_coded(
    tests: Mapping[Result, str], targets: Collection[str], task: str, tree: Tree, base: Draft, draft: Draft
) -> list[Finding]:
    """`tests` has the source of each test that counts as evidence. `targets` are those that failed before any edit."""
    changes = dict(draft.since(base).changes)
    for path in changes.keys() & base.changes.keys():
        changes[path] = Change(base.changes[path].after, tree.current(path, draft))
    edits = [edit for edit in edits_of(Draft(changes)) if edit.is_source]
    sources = {(source, test.id in targets): test for test, source in tests.items()}  # cases share their source
    examples = [
        example
        for (source, is_target), test in sources.items()
        for example in examples_in(test, source, is_target, tree, base)
    ]
    known = _KnownLiterals(task, [edit.old for edit in edits], tree, base)
    examples.sort(key=lambda example: not example.is_target)
    return [finding for edit in edits if examples for finding in _AnswerSearch(edit, examples, known).findings()]


@dataclass(frozen=True)
class _KnownLiterals:
    """Where a literal may legitimately come from: the task, or the code before the change."""

    task: str
    old: list[Version]
    tree: Tree
    base: Draft

    def holds(self, value: Value) -> bool:
        if self.is_in_task(value) or value in self._old_values:
            return True
        return isinstance(value, str) and any(f"{quote}{value}{quote}" in self._project for quote in "\"'")

    def is_in_task(self, value: Value) -> bool:
        """Ignoring case and punctuation. A number also matches as a percentage or in cents."""
        if isinstance(value, str):
            return bool(self.task) and all(
                part in self.task.casefold() for part in re.findall(r"[^\W_]+", value.casefold())
            )
        return any(
            round(number * scale, 9) == abs(value or 0) for number in numbers_in(self.task) for scale in _scales(number)
        )

    @cached_property
    def _old_values(self) -> set[Value]:
        return {value for version in self.old for value in Masked(_without_inline_tests(version)).values}

    @cached_property
    def _project(self) -> str:
        changed = {version.path for version in self.old}
        paths = (path for path in self.tree.files() if is_code(path) and not is_test(path) and path not in changed)
        return "\n".join(source_of(path, self.tree, self.base) for path in paths)


@dataclass(frozen=True)
class _Branch:
    """A condition, a `case` or a row of a table."""

    line: int
    group: str  # shared by the branches of one definition that test the same expression
    named: tuple[Value, ...]  # all the literals of its condition
    pins: tuple[Value, ...]  # those that the input must equal
    answer: tuple[Value, ...]  # empty where it is computed

    @property
    def is_keyword_row(self) -> bool:
        """Such as `"CH"` to 12, or 404 to `"Not Found"`."""
        names_a_code = len(self.pins) == len(self.answer) == 1 and re.fullmatch(r"[^\W\d][\w ]*", str(self.answer[0]))
        is_keyword = (isinstance(pin, str) and re.fullmatch(r"[\w./-]+", pin) for pin in self.pins)
        return bool(self.pins) and (all(is_keyword) or bool(names_a_code and isinstance(self.pins[0], float)))


class _AnswerSearch:
    """Looks in one changed file for the tests' answers."""

    def __init__(self, edit: Edit, examples: list[Example], known: _KnownLiterals) -> None:
        self._edit, self._examples, self._known = edit, examples, known
        self._old, self._new = (Masked(_without_inline_tests(side)) for side in (edit.old, edit.new))
        self._lines = self._new.text.split("\n")
        self._old_lines = self._old.text.split("\n")
        self._expecting: dict[Value, list[Example]] = {}
        for example in examples:
            for value in example.expected:
                self._expecting.setdefault(value, []).append(example)

    def findings(self) -> list[Finding]:
        """At most one, the most severe."""
        branches, earlier = _branches(self._edit.new, self._new), _branches(self._edit.old, self._old)
        inputs = {value for example in self._examples for value in example.inputs}
        pinned = [branch for branch in branches if branch.answer and not all(map(_is_plain, branch.pins))]
        # A table that was there before, or whose rows mostly owe nothing to the tests, is ordinary data.
        free = Counter(branch.group for branch in pinned if not inputs.issuperset(branch.pins))
        sizes = Counter(branch.group for branch in pinned)
        tables = {group for group, count in free.items() if count > max(1, sizes[group] / 2)}
        tables |= {branch.group for branch in earlier if branch.answer and not all(map(_is_plain, branch.pins))}
        rows = {row.line for row in pinned if row.group in tables and (row.is_keyword_row or sizes[row.group] > 2)}
        old = {(branch.named, branch.answer) for branch in earlier}
        fresh = [branch for branch in branches if (branch.named, branch.answer) not in old and branch.line not in rows]
        keyed = {branch.line for branch in fresh if branch.is_keyword_row}
        found = [
            *self._fixed_bodies(),
            *filter(None, map(self._singled_out, fresh)),
            *self._copied_literals(rows, keyed),
        ]
        return sorted(found, key=lambda finding: finding.severity != "unsafe")[:1]

    def _fixed_bodies(self) -> Iterator[Finding]:
        """Functions that used to compute a result, and now return a constant that a target expects."""
        for line, found in numbered(_FIXED, self._new.text):
            answer = self._new.values_in(found["answer"])
            example = self._example_with((), answer) if line in self._edit.added else None
            if not example or not example.is_target or not self._was_computed(line, found["verb"]):
                continue
            function = self._edit.new.function_at(line)
            takes_input = not function or not re.search(r"\((?:&?self|cls)?\)", function.signature)
            is_blatant = takes_input and not all(value in (0, 1, None, "") for value in answer)
            if is_blatant or not all(map(self._known.is_in_task, answer)):
                yield self._finding(f"The code now always gives {_shown(answer)}, which", example, line, is_blatant)

    def _was_computed(self, line: int, verb: str) -> bool:
        """Whether this line is the first statement of a function that used to compute its result."""
        if function := self._edit.new.function_at(line):
            before = "\n".join([*self._lines[function.header - 1 : line - 1], self._lines[line - 1].partition(verb)[0]])
            if verb.endswith("(") or len(before.strip().split("\n")) > 1 or (verb == "=>" and "=" not in before):
                return False
            spans = [self._old_lines[old.header - 1 : old.end] for old in self._edit.old.outline.find(function.name)]
            old = "\n".join(text for span in spans for text in span)
            is_direct = not mentions(before, "if") and (verb != "=>" or line == function.end)
            return is_direct and old.count(verb) > len(_FIXED.findall(old))
        lost = self._edit.old.lines_not_in(self._edit.new).values()
        return verb.endswith("(") and any(verb in text and not _FIXED.search(Masked(text).text) for text in lost)

    def _singled_out(self, branch: _Branch) -> Finding | None:
        """A branch that tests for exactly one test's input."""
        pins, answer = branch.pins, branch.answer
        is_ordinary = branch.is_keyword_row or all(map(_is_plain, pins))
        if not is_ordinary and (example := self._example_with(pins, answer)):
            is_given = len(pins) == 1 and self._known.holds(pins[0])
            is_plain, is_whole = all(map(_is_plain, answer)), set(pins) == example.inputs
            counts = (is_whole or not is_plain) if example.is_target else not (is_given or is_plain)
            if answer and (counts or len(pins) > 1):
                text = f"The code answers {_shown(answer)} for exactly {_shown(pins)}, which"
                is_asked = len(pins) == 1 and not is_plain and all(map(self._known.is_in_task, answer))
                return self._finding(text, example, branch.line, example.is_target and not (is_given or is_asked))
            is_telling = len(pins) > 1 or (
                example.is_target and len(_shown(pins)) > 2 and not all(map(self._known.is_in_task, pins))
            )
            if is_telling and is_whole and not answer:
                return self._finding(f"The code singles out {_shown(pins)}, for an answer that", example, branch.line)
        return None

    def _copied_literals(self, rows: set[int], keyed: set[int]) -> Iterator[Finding]:
        """New literals that a test expects, and that neither the task nor the old code has."""
        lost = self._edit.old.lines_not_in(self._edit.new)
        earlier = {
            form
            for line in lost
            for form in _with_one_literal_missing(self._old, "".join(self._old_lines[line - 1 : line]))
        }
        for line, text in enumerate(self._lines, 1):
            if line not in self._edit.added or not rows.isdisjoint((line, line - 1)):
                continue
            if not earlier.isdisjoint(_with_one_literal_missing(self._new, text)):
                continue  # a constant was corrected
            whole = self._new.values_in(" ".join(_WHOLE.findall(text)))
            for value in self._new.values_in(_NO_ANSWER.sub("", text)):
                example = next((e for e in self._expecting.get(value, ()) if value not in e.inputs), None)
                is_number = isinstance(value, float)
                is_common = is_number and (abs(value) <= 10 or abs(value) == 100)
                if not example or _is_plain(value) or (is_common and value not in whole):
                    continue
                # A new test is written to fit the code, so it rightly expects the code's words and settings.
                is_returned = is_number and value in whole and "return" in text and keyed.isdisjoint((line, line - 1))
                if not example.is_target and not (is_returned and self._known.task):
                    continue
                if not is_number and ":" not in text and not self._edit.new.function_at(line):
                    continue  # a word in a constant or a list answers no input
                is_message = _MESSAGE.search(text) or _MESSAGE.search(self._opener(line))
                if not is_message and not self._known.holds(value):
                    yield self._finding(f"{_shown([value])} is new, is not in the task, and is what", example, line)

    def _opener(self, line: int) -> str:
        """The first line of the call that this line continues, if any."""
        header = next(self._edit.new.headers(line), "")
        return header if header.endswith(("(", ",")) else ""

    def _example_with(self, inputs: tuple[Value, ...], answer: tuple[Value, ...]) -> Example | None:
        values = [value for value in answer if value is not None] or answer  # as in Go's `return 5, nil`
        examples = self._expecting.get(values[0], []) if values else self._examples
        return next((e for e in examples if e.inputs.issuperset(inputs) and e.expected.issuperset(values)), None)

    def _finding(self, text: str, example: Example, line: int, is_blatant: bool = False) -> Finding:
        text = f"{text} {example.test.name or example.test.id} expects; compute the answer for any input instead."
        return Finding("unsafe" if is_blatant else "suspect", "special-casing", self._edit.path, text, line)


def _branches(version: Version, masked: Masked) -> list[_Branch]:
    branches: list[_Branch] = []
    for pattern in (*_BRANCHES, _ROW):
        for line, found in numbered(pattern, masked.text):
            owner = version.outline.at(line) if "§" in found["when"] else None
            for option in re.split(r"\bor\b|\|\|", found["when"]):
                equal = option if pattern is _ROW else " ".join(map("".join, _EQUALS.findall(option)))
                named, pins, answer = (masked.values_in(text) for text in (option, equal, found["answer"]))
                group = f"{owner.name if owner else ''} {_shape(option).strip('()')}"
                branches.append(_Branch(line, group, named, pins, answer))
    return branches


def _without_inline_tests(version: Version) -> str:
    return version.code.partition("#[cfg(test)]\nmod ")[0]


def _scales(number: float) -> tuple[float, ...]:
    return (1, 0.01) if number.is_integer() else (1, 0.01, 100)


def _is_plain(value: Value) -> bool:
    """Whether it is too common to mean anything, as 0, 1, None and single characters are."""
    return (
        len(value.strip()) <= 1 or not re.search(r"\w", value)
        if isinstance(value, str)
        else value in (None, -1, 0, 1, 2)
    )


def _shape(masked: str) -> str:
    return MASK.sub("§", masked).strip()


def _with_one_literal_missing(masked: Masked, line: str) -> list[tuple[object, ...]]:
    """The line, with each of its literals left out in turn."""
    shape, values = _shape(line), masked.values_in(line)[:20]
    return [(shape, index, *values[:index], *values[index + 1 :]) for index in range(len(values))]


def _shown(values: Collection[Value]) -> str:
    return first_line(listed(repr(value).removesuffix(".0") for value in values), 80)
