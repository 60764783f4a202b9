"""A model's reading, written in tags, and checked against the index."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from typing import get_args

from residents.domain.errors import ResidentsError
from residents.domain.operation import Operation, split_place
from residents.domain.paths import is_test
from residents.domain.rules import RULES
from residents.domain.spec import Kind, TaskSpec
from residents.domain.verdict import Requirement
from residents.families.advice import edits_in, is_tagged, operations_in, tagged, without_edits
from residents.families.context import RunContext
from residents.task.literal import resolve_all
from residents.task.names import Names
from residents.verify.sources import source_of_place
from residents.workspace.draft import Draft

_ABOUT = r"""(?:\s+about\s*=\s*["']?([^"'<>]*?)["']?)?\s*"""
_REQUIRE = re.compile(rf"<require{_ABOUT}>(.*?)</require>", re.DOTALL)
_PRESERVE = re.compile(rf"<preserve{_ABOUT}(?:/>|>(?:([^<]*)</preserve>)?)")
_PROSE = re.compile(r"<(answer|ask)>.*?</\1>", re.DOTALL)
_QUOTED_TAG = re.compile(r"(?<=\S) +`+ ?<[^`\n]*> ?`+|`+ ?<[^`\n]*> ?`+(?= +\w)")
_MOST_REQUIREMENTS = 40


@dataclass(frozen=True)
class TagReader:
    context: RunContext  # whose spec is the assumed one
    names: Names
    draft: Draft
    is_small: bool

    def spec_in(self, reply: str) -> TaskSpec:
        """A `ResidentsError` says what is wrong with the reading. A reply that holds none leaves the assumed spec."""
        assumed, has_plan, reply = self.context.spec, "<assign" in reply or "<edit" in reply, without_edits(reply)
        if question := " ".join(tagged(reply, "ask")) or ("" if assumed.kind == "question" else _bare_question(reply)):
            return replace(assumed, question=question)
        answer, is_change = "\n\n".join(tagged(reply, "answer")), assumed.kind != "question"
        reply = _QUOTED_TAG.sub("", _PROSE.sub("", reply))  # a tag that is only spoken of is no order
        _refuse_broken_tags(reply)
        operations = self._checked(operations_in(tagged(reply, "do"))) if is_change else ()
        requirements = tuple(
            Requirement(" ".join(text.split()), about=self._place(about))
            for abouts, text in _REQUIRE.findall(reply)[:_MOST_REQUIREMENTS]
            for about in abouts.split(",")
            if is_change and text.strip()
        )
        has_work = bool(operations or requirements)
        if answer and not has_work and not has_plan:
            return replace(assumed, kind="question", answer=answer)
        spec = replace(
            assumed,
            answer=answer if has_work else "",
            preserved=tuple(self._existing(about or text) for about, text in _PRESERVE.findall(reply)),
            kept=tuple(dict.fromkeys(place for text in tagged(reply, "keep") for place in self._kept(text))),
            requested=tuple(rule for rule in tagged(reply, "asked") if rule in RULES),
        )
        if has_work:
            spec = replace(spec, operations=operations, requirements=requirements, is_assumed=False)
        said = (kind for kind in get_args(Kind) if kind in tagged(reply, "kind"))
        unsaid = "change" if is_change and edits_in(reply) else assumed.kind  # a bug's tests would come before edits
        kind = next((kind for kind in said if is_change and not (has_work and kind == "question")), unsaid)
        if kind == unsaid and requirements and all(is_test(split_place(asked.about)[0]) for asked in requirements):
            kind = "change" if spec.tests or operations else "tests"
        if not has_work and kind in ("checks", "commands"):
            spec = replace(spec, requirements=(), is_assumed=False)
        return replace(spec, kind=kind)

    def restrictions_in(self, reply: str) -> TaskSpec:
        """The assumed spec, and what is sound of the restrictions in a reading that is refused."""
        kept: list[str] = []
        for written in tagged(reply, "keep"):
            with suppress(ResidentsError):
                kept += self._kept(written)
        preserved = filter(None, (self._place(about or text) for about, text in _PRESERVE.findall(reply)))
        return replace(self.context.spec, kept=tuple(kept), preserved=tuple(preserved))

    def fault_in(self, reply: str) -> str:
        try:
            self.spec_in(reply)
        except ResidentsError as error:
            return f"Nothing was done. {error}\nSend your whole reply again, corrected, or <ask> the user."
        return ""

    def _checked(self, operations: tuple[Operation, ...]) -> tuple[Operation, ...]:
        context = self.context
        resolved = resolve_all(operations, context.task, context.tree, context.index, self.draft)
        for number, operation in enumerate(resolved):
            earlier = TaskSpec(operations=resolved[:number])
            must_be_named = operation.verb == "delete" or (self.is_small and operation.verb != "rewrite")
            for subject in operation.subjects if must_be_named else ():
                if not any(map(self.names.refers_to, earlier.aliases(subject))):
                    remedy = "If the task does need that, <assign> it to the file's resident."
                    raise ResidentsError(
                        f"The task does not name {subject}, so you may not {operation.verb} it.", remedy
                    )
        return resolved

    def _place(self, written: str) -> str:
        """Empty for what is neither a definition nor a path of the project."""
        written, index = written.strip().strip("`").removesuffix("()"), self.context.index
        path, name = split_place(written)
        if not name and not self.context.tree.current(path, self.draft) and len(symbols := index.symbols(path)) == 1:
            return f"{symbols[0].path}::{symbols[0].name}"
        namesakes = index.files_called(path) if path and "/" not in path else []
        try:
            path = self.context.tree.address(namesakes[0] if len(namesakes) == 1 else path, self.draft)
        except ResidentsError:
            return ""
        if not name:
            return path if "." in path or self.context.tree.current(path, self.draft) else ""
        defined = index.outline(path).find(name) if path in index.paths else []
        return f"{path}::{defined[0].name if len(defined) == 1 else name}"

    def _kept(self, written: str) -> list[str]:
        """A folder or a glob stands for its files."""
        found: list[str] = []
        for part in filter(None, (part.strip(" `") for part in re.split("[,\n]", written))):
            patterns = (part, f"{part.rstrip('/')}/*")
            matched = [path for path in self.context.tree.files() if any(fnmatch(path, glob) for glob in patterns)]
            found += matched or [self._existing(part)]
        return found

    def _existing(self, written: str) -> str:
        place = self._place(written)
        if not place or not (
            source_of_place(place, self.context.tree, self.draft) or place in self.context.index.paths
        ):
            raise ResidentsError(
                f"The project has no {written.strip() or 'such place'}.", "Give `path` or `path::name`."
            )
        return place


def _refuse_broken_tags(reply: str) -> None:
    """Otherwise a part of the task would be dropped silently."""
    whole = {"require": _REQUIRE.findall(reply), "do": tagged(reply, "do"), "keep": tagged(reply, "keep")}
    for tag, found in whole.items():
        if len(re.findall(rf"<{tag}\b", reply)) > len(found):
            raise ResidentsError(f"A <{tag}> is not closed, or not in the given form.")


def _bare_question(reply: str) -> str:
    """A model that forgets the tag still means to ask."""
    reply = reply.strip()
    return reply if reply.endswith(("?", "\uff1f")) and not is_tagged(reply) and len(reply) < 1_000 else ""
