"""Where a change must be made, by narrow questions to a small model that has the code before it.

The model only says how likely each definition is to need an edit. What follows from that is worked out from the code.
"""

import builtins
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from residents.domain.errors import ResidentsError
from residents.domain.operation import Operation, holds, split_place
from residents.domain.spec import TaskSpec
from residents.domain.verdict import Requirement
from residents.domain.wording import code_names_in, mentions
from residents.families.excerpt import Excerpt, chance_of_yes, yes_or_no
from residents.families.operations import check_operations
from residents.syntax.lexer import LITERAL, calls_in, parameter_names, without_strings
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part
from residents.task.confirmation import Ask
from residents.task.names import Names, is_written_as_code

_COMMON_VALUES = {"", "0", "1", "true", "false"}
_MOST_ASKED, _MOST_SUBJECTS, _MOST_NEW_NAMES = 24, 5, 3
_LIKELY, _SHARE_OF_BEST, _CLOSE = 0.4, 0.55, 0.12
_PLAUSIBLE, _SURE, _NAMED = 0.3, 0.65, 0.1
_NO_PLACE = "The model cannot tell where to make this change. Which functions is it about?"
_NO_MORE = "The task may ask for more than these operations, and the model found no place for more."
_UNSHOWN_BUG = (
    "No failing test shows what is wrong, and a small model cannot find a bug without one. "
    "Which function is at fault? Or add a test that fails."
)


class UnansweredError(Exception):
    """The model gave neither a yes nor a no."""


@dataclass(frozen=True)
class Survey:
    spec: TaskSpec
    excerpt: Excerpt
    names: Names
    ask: Ask

    async def completed(self) -> TaskSpec:
        """The spec, with a requirement about each definition that is to be written or changed."""
        spec, excerpt = self.spec, self.excerpt
        words = self._new_words()
        if spec.kind == "bug" and not words and excerpt.context.baseline.failures:
            return spec  # a failing test leads to a bug better than a guess does
        if not (chances := await self._chances()):
            return spec
        spec, subjects = await self._new_parameter(chances, words) or (spec, [])
        if subjects or (subjects := await self._other_subjects(chances, words)):
            spec = replace(spec, kind="change")
        elif excerpt.context.baseline.failures:
            return spec
        elif named := [place for place in chances if place in self.names.definitions and self._is_function(place)]:
            subjects = named[:1]
        else:
            return replace(spec, question=_UNSHOWN_BUG)
        others = [place for place in spec.subjects if not language_of(split_place(place)[0])]
        is_unlikely = not (others or excerpt.is_whole) and all(chances.get(place, 1) < _LIKELY for place in subjects)
        if is_unlikely and not spec.operations:
            return replace(spec, question=_NO_PLACE)
        if is_unlikely and spec.operations == self.spec.operations and not spec.subjects:
            return replace(spec, requirements=(), doubt=_NO_MORE)
        asked = (Requirement(spec.requirements[0].text, about=place) for place in dict.fromkeys([*subjects, *others]))
        likely = (place for place in chances if chances[place] >= _LIKELY and self._is_function(place))
        return replace(spec, requirements=tuple(asked), likely=tuple(likely))

    async def _chances(self) -> dict[str, float]:
        """Likeliest first. A function that the task names, under its old name or its new, gets a head start."""
        spec, definitions = self.spec, self.excerpt.definitions
        spelt = {*code_names_in(self.excerpt.context.task.wording)}
        named = [
            place for place, found in definitions.items() if found.kind != "class" and last_part(found.name) in spelt
        ]
        spared = (*spec.kept, *spec.preserved)
        places = [p for p in dict.fromkeys([*named, *definitions]) if not any(holds(outer, p) for outer in spared)]
        asked = [place for place in definitions if place in places[:_MOST_ASKED]]
        chances = {
            p: await self._chance(f"Does this task need an edit in `{_name(p)}`?") + _NAMED * (p in named)
            for p in asked
        }
        return dict(sorted(chances.items(), key=lambda pair: -pair[1]))

    async def _other_subjects(self, chances: dict[str, float], words: Sequence[str]) -> list[str]:
        """Empty for a bug that needs nothing new."""
        new = await self._new_definitions(words, list(chances))
        if not new and self.spec.kind == "bug":
            return []
        has_field = any(word[0].islower() and word not in self._calls and not self._is_argument(word) for word in words)
        if has_field and not new and (holders := self._around_field(chances)):
            return holders
        subjects = self._likeliest(chances, 0 if new else _CLOSE)
        subjects = [place for place in subjects if not new or chances[place] >= _LIKELY]
        return [*(new or await self._new_entry(subjects)), *subjects, *self._tables_like(subjects)]

    def _likeliest(self, chances: dict[str, float], margin: float) -> list[str]:
        """The likely places, keeping only one of a caller and its callee.

        Within the margin the callee is kept, since its callers are told of a change anyway.
        """
        kinds = {place: self.excerpt.definitions[place].kind for place in chances}
        ranked = [place for place in chances if kinds[place] != "class"] or list(chances)
        least = max(_LIKELY, _SHARE_OF_BEST * chances[ranked[0]])
        tables = [place for place in ranked if self._is_table(place) and chances[place] >= _PLAUSIBLE]
        likely = [place for place in ranked if chances[place] >= least or place in tables or place == ranked[0]]

        def gives_way(place: str, other: str) -> bool:
            if other in self._below(place):
                return chances[other] > chances[place] - margin * (2 if kinds[other] == "variable" else 1)
            return place in self._below(other) and not gives_way(other, place)

        kept = [place for place in likely if not any(gives_way(place, other) for other in likely if other != place)]
        return (kept or likely)[:_MOST_SUBJECTS]

    def _around_field(self, chances: dict[str, float]) -> list[str]:
        """A class that is likely to gain a field, and the likelier of the functions that make or read its objects."""
        excerpt = self.excerpt
        least = max(_LIKELY, 0.7 * max(chances.values()))
        owner = next((p for p in chances if excerpt.definitions[p].kind == "class" and chances[p] >= least), "")
        if not owner:
            return []
        fields = parameter_names(excerpt.definitions[owner].contract)
        touching = re.compile("|".join([rf"\b{re.escape(_name(owner))}\(", *(rf"\.{field}\b" for field in fields)]))
        users = (p for p in chances if p != owner and chances[p] >= _PLAUSIBLE and touching.search(excerpt.code(p)))
        return [owner, *users][:_MOST_SUBJECTS]

    def _is_function(self, place: str) -> bool:
        return self.excerpt.definitions[place].kind == "function"

    def _is_table(self, place: str) -> bool:
        """Whether it is a variable that lists several functions or classes."""
        definitions, code = self.excerpt.definitions, self.excerpt.code(place)
        return definitions[place].kind == "variable" and len(self.excerpt.used_by(place)) > 1 and "," in code

    def _below(self, place: str) -> list[str]:
        """What it uses, what those use, and so on."""
        found = [place]
        for user in found:
            is_followed = user == place or self._is_function(user)
            found += [used for used in self.excerpt.used_by(user) if used not in found and is_followed]
        return found[1:]

    def _new_words(self) -> list[str]:
        """The task's names that nothing in the project is called."""
        wording, code = self.excerpt.context.task.wording, "\n".join(self.excerpt.texts.values())
        keywords = re.findall(r"\b([a-z]\w+)[=:]", " ".join(self._arguments))
        written = (word for word in self.names.words if word in (*code_names_in(wording), *keywords))
        unknown = (word for word in written if word not in self.names.meanings and not hasattr(builtins, word))
        renamed = {last_part(operation.to) for operation in self.spec.operations}
        return [word for word in unknown if word not in renamed and not mentions(without_strings(".py", code), word)]

    async def _new_parameter(
        self, chances: dict[str, float], words: Sequence[str]
    ) -> tuple[TaskSpec, list[str]] | None:
        """Adds an operation that passes a new parameter down to the function that is to use it."""
        definitions, spec = self.excerpt.definitions, self.spec
        read = next((step for step in spec.operations if step.verb == "signature"), None)
        named = [p for p in chances if p in self.names.definitions and self._is_function(p)]
        top = read.subjects[0] if read else max(named, key=chances.__getitem__, default="")
        if top not in definitions or (read and (read.only or read.excluded)):
            return None
        is_passed = read and read.passing not in read.to
        if read and is_passed and await self._chance(f"Must all existing calls now pass `{read.passing}`?") >= _SURE:
            return None
        old = definitions[top].signature
        words = [word for word in self.names.words if mentions(read.to, word)] if read else words
        fitting = [word for word in words if word[0].islower() and not mentions(old, word) and word not in self._calls]
        others = tuple(step for step in spec.operations if step is not read)
        if not fitting:
            return None
        is_local = mentions(without_strings(top, self.excerpt.code(top)), fitting[0])
        least = _PLAUSIBLE if read else 0.5
        if is_local or await self._chance(f"Is `{fitting[0]}` a new parameter of `{_name(top)}`?") < least:
            return replace(spec, operations=others), []
        word = fitting[0]
        question = f"Which default must `{word}` have, so that old calls work as before?"
        default = (await self._continued(question, f"The default is `{word}=")).partition(")")[0].strip()
        bottom = await self._user_of(word, default, top)
        is_in_options = "{" in old or any(given[0] == "{" and mentions(given, word) for given in self._arguments)
        callees = (place for place in self.excerpt.used_by(top) if bottom in (place, *self._below(place)))
        first = next(callees, "") if is_in_options else top
        if not first:
            return replace(spec, operations=others), [top]
        operation = Operation("signature", (bottom,), f"..., {word}={default}", caller=first if first != bottom else "")
        try:
            made = check_operations([operation], self.excerpt.draft, self.excerpt.context).operations
        except ResidentsError:
            return None
        return replace(spec, operations=(*others, *made)), [bottom, *([top] if is_in_options else [])]

    async def _user_of(self, parameter: str, default: str, top: str) -> str:
        below = [place for place in self._below(top) if self._is_function(place)]
        literals = {p: {text.strip("'\"") for text in re.findall(LITERAL, self.excerpt.code(p))} for p in [top, *below]}
        holders = [place for place in literals if default.strip("'\"") in literals[place] - _COMMON_VALUES]
        if len(holders) == 1:  # the value that has been fixed so far
            return holders[0]
        chances = {
            p: await self._chance(f"Is `{_name(p)}` where `{parameter}` takes effect?")
            for p in [top, *below[:8]]
            if below
        }
        least = max(0.35 * chances.pop(top, 0), 0.7 * max(chances.values(), default=0))
        likely = [place for place in chances if chances[place] >= least]
        deepest = (place for place in likely if set(likely).isdisjoint(self._below(place)))
        return max(deepest, key=chances.__getitem__, default=top)

    async def _new_definitions(self, words: Sequence[str], subjects: Sequence[str]) -> list[str]:
        """The places for the task's new names. Spelling shows whether one is a constant, a class or a function."""
        places: list[str] = []
        is_data = not self._is_function(subjects[0])  # so a plain name is a field or a key
        for word in words:
            kind = "constant" if word.isupper() else "class" if word[0].isupper() else "function"
            is_marked = word in self._calls or kind == "class" or (is_written_as_code(word) and not is_data)
            if not is_marked or self._is_argument(word) or len(places) >= _MOST_NEW_NAMES:
                continue
            if await self._chance(f"Does the task ask for a new {kind} named `{word}`?") >= _PLAUSIBLE:
                places.append(await self._place_for(word, subjects[0]))
        return places

    async def _place_for(self, word: str, near: str) -> str:
        wording, definitions = self.excerpt.context.task.wording, self.excerpt.definitions
        classes = {found.name: place for place, found in definitions.items() if found.kind == "class"}
        if owner := next((name for name in classes if f"{name}.{word}" in wording), ""):
            return f"{classes[owner]}.{word}"
        folder = posixpath.dirname(split_place(near)[0])
        suffixes = tuple({posixpath.splitext(path)[1] for path in self.excerpt.texts})
        new = [path if "/" in path else posixpath.join(folder, path) for path in self.names.new_files]
        named = [path for path in (*new, *self.names.files) if path.endswith(suffixes)]
        files = named or list(self.excerpt.texts)
        path = files[0] if len(files) == 1 else await self._chosen(f"Which file must define `{word}`?", files)
        owners = [name for name, place in classes.items() if split_place(place)[0] == path and word[0].islower()]
        for owner in (name for name in owners if name in self.names.words or f".{word}" in wording):
            asked = [f"Is `{word}` a method of `{owner}`?", f"Is `{word}` a function outside any class?"]
            if await self._chance(asked[0]) > await self._chance(asked[1]):
                return f"{path}::{owner}.{word}"
        return f"{path}::{word}"

    async def _new_entry(self, subjects: Sequence[str]) -> list[str]:
        """A table that lists functions, classes or modules gets one more of them, beside the others."""
        excerpt = self.excerpt
        for table in (place for place in subjects if excerpt.definitions[place].kind == "variable"):
            listed = [place for place in excerpt.used_by(table) if excerpt.definitions[place].kind != "variable"]
            homes = {split_place(place)[0] for place in listed}
            modules = [path for path in excerpt.texts if mentions(excerpt.code(table), _stem(path))]
            if len(listed) > 1 and len(homes) == 1:
                name = await self._name_beside([_name(place) for place in listed], table)
                return [f"{homes.pop()}::{name}"] if name else []
            if (paths := sorted(homes) if len(homes) > 1 else modules)[1:]:
                name = await self._name_beside(list(map(_stem, paths)), table)
                path = posixpath.join(posixpath.dirname(paths[-1]), name + posixpath.splitext(paths[-1])[1])
                return [path] if name and not excerpt.source(path) else []
        return []

    async def _name_beside(self, others: Sequence[str], table: str) -> str:
        listed = ", ".join(f"`{name}`" for name in others[-3:])
        question = f"`{_name(table)}` lists {listed}. What is a good name for the one that the task adds?"
        name = await self._continued(question, f"Beside {listed}, the new one is `")
        name = "".join(re.findall(r"[\w-]+", name)[:1])
        name = name if "-" in "".join(others) else name.replace("-", "_")
        name = name.lower() if "".join(others).islower() else name
        return name if name[:1].isalpha() and name not in others else ""

    def _tables_like(self, subjects: Iterable[str]) -> list[str]:
        """Tables with the same keys go together."""
        excerpt = self.excerpt
        tables = (place for place, found in excerpt.definitions.items() if found.kind == "variable")
        keys = {place: _keys(excerpt.code(place)) for place in tables}
        return [other for place in subjects if place in keys for other in keys if len(keys[place] & keys[other]) > 1]

    @cached_property
    def _calls(self) -> dict[str, list[str]]:
        return calls_in(self.excerpt.context.task.wording)

    @cached_property
    def _arguments(self) -> list[str]:
        return [argument for arguments in self._calls.values() for argument in arguments]

    def _is_argument(self, word: str) -> bool:
        return word[0].islower() and word not in self._calls and mentions(" ".join(self._arguments), word)

    async def _chance(self, question: str) -> float:
        request = yes_or_no(self.excerpt.request("task", question))
        if (chance := chance_of_yes(await self.ask(request))) is None:
            raise UnansweredError
        return chance

    async def _chosen(self, question: str, options: Sequence[str]) -> str:
        request = self.excerpt.request("task", f"{question} Answer with one of: {', '.join(options)}")
        reply = await self.ask(replace(request, choices=tuple(options)))
        return next((option for option in options if option in reply.text), options[0])

    async def _continued(self, question: str, opening: str) -> str:
        """What the model writes after `opening`, up to the closing backtick."""
        request = self.excerpt.request("task", f"{question} Begin your answer with: {opening}")
        reply = await self.ask(replace(request, prefill=opening, stop=("`", "\n")))
        return reply.text.partition(opening)[2].partition("`")[0]


def _name(place: str) -> str:
    return split_place(place)[1]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _keys(code: str) -> set[str]:
    return {key.strip("'\"") for key in re.findall(rf"({LITERAL}|\w+)\s*:", code)}
