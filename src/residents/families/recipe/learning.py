"""From a run's change to a recipe. A model may propose patterns; each is kept only if that change bears it out."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from textwrap import dedent

from residents.domain.errors import SetupError
from residents.domain.operation import Operation, parse_operations
from residents.domain.paths import is_document, is_history, is_test
from residents.domain.plan import OldForm
from residents.domain.wording import clip, listed, mentions
from residents.families.advice import tagged
from residents.families.converse import opening_for
from residents.families.prompting import fenced, render
from residents.families.recipe.applying import Application, suffix_of
from residents.families.recipe.cases import code_tokens, fault_in, is_on_the_way, kind_of
from residents.index.index import Index
from residents.library.recipes import Example, Recipe
from residents.models.gateway import Gateway
from residents.syntax.lexer import tokens
from residents.syntax.outline import language_of, outline_of
from residents.verify.leftovers import lines_with
from residents.workspace.diffs import differences
from residents.workspace.draft import Draft
from residents.workspace.editing import source_of
from residents.workspace.patch import readable_diff
from residents.workspace.tree import Tree

_MOST_EXAMPLES, _MOST_CASES, _MOST_PROPOSED = 10, 12, 20
_EXAMPLE_CHARACTERS, _CASE_CHARACTERS = 600, 3_000
_SHORTEST_WORD = 4
_MOST_REPLY_TOKENS = 2_048


@dataclass(frozen=True)
class Learner:
    """`tree` and `index` have the project as it was before the change."""

    change: Draft
    tree: Tree
    index: Index

    def first_draft(self, name: str, task: str, operations: Sequence[Operation]) -> Recipe:
        paths = [path for path in self.change.paths if not is_document(path)] or self.change.paths
        suffixes = sorted(map(suffix_of, paths), key=lambda suffix: not language_of(f"a{suffix}"))
        recipe = Recipe(
            name=name,
            description=clip(task, 600),
            suffixes=tuple(dict.fromkeys(suffixes)),
            imports=tuple(dict.fromkeys(self._new_imports())),
        )
        whole = recipe.model_copy(update={"operations": tuple(map(str, operations))})
        return self._extended(recipe, operations) if self._rest_of(whole) else whole

    def needs_generalising(self, recipe: Recipe) -> bool:
        """A pattern that was right in this project may be wrong in the next."""
        return bool(_patterns_in(recipe.operations) or self._rest_of(recipe))

    def _rest_of(self, recipe: Recipe) -> dict[str, str]:
        """The files in which its operations do not make the whole change, as those leave them."""
        draft = self._operated(recipe)
        texts = {path: source_of(path, self.tree, draft) for path in sorted({*self.change.paths, *draft.paths})}
        return {
            path: text
            for path, text in texts.items()
            if code_tokens(path, text) != code_tokens(path, self._after(path))
        }

    async def generalised(self, drafted: Recipe, gateway: Gateway) -> Recipe:
        """The run's own patterns stay only if the model gives them again."""
        used = list(map(str, _patterns_in(drafted.operations)))
        recipe = drafted.model_copy(update={"operations": tuple(o for o in drafted.operations if o not in used)})

        def prompt(room: int) -> str:
            done = "".join(f"\nA program makes this already: {operation}" for operation in recipe.operations)
            done += "".join(f"\nThis served here. Give it again if it does that task anywhere: {one}" for one in used)
            diff = readable_diff(self.change.only(self._rest_of(recipe)))
            return (
                f"# The task\n{recipe.description}\n{done}\n# The change\n{fenced(clip(diff, room * 3 // 4), 'diff')}"
            )

        system = render("residents.families.recipe", "learning")
        reply = (await gateway.ask(await opening_for(gateway, "diagnosis", system, prompt, _MOST_REPLY_TOKENS))).text
        if not (tagged(reply, "do") or tagged(reply, "left")):
            return drafted
        recipe = self._extended(recipe, _patterns_in(tagged(reply, "do")[:_MOST_PROPOSED]))
        pairs = zip(tagged(reply, "old"), tagged(reply, "new"), strict=False)
        said = {
            "examples": tuple(_example(f"a{recipe.suffixes[0]}", [old], [new]) for old, new in pairs),
            "description": " ".join(tagged(reply, "when")) or recipe.description,
            "instructions": "\n".join(tagged(reply, "how")),
            "old_forms": tuple(filter(None, tagged(reply, "left")))[:_MOST_PROPOSED],
        }
        return recipe.model_copy(update=said)

    def completed(self, recipe: Recipe, known_forms: Sequence[str]) -> tuple[Recipe, list[str]]:
        """With the files whose edits are no part of it. Raises unless it reproduces the change in all the others."""
        rest = self._rest_of(recipe)
        forms = [form for form in dict.fromkeys([*recipe.old_forms, *known_forms]) if self._is_gone(form, recipe)]
        examples, left_out = list[Example](), list[str]()
        for path, text in rest.items():
            edits = [] if is_document(path) or not text.strip() else list(self._edits(path, text))
            for edit in edits:
                if not _has_any(forms, edit):
                    forms += islice((form for form in _forms_in(edit) if self._is_gone(form, recipe)), 1)
            found = [edit for edit in edits if _has_any(forms, edit)]
            examples += [edit for edit in found if len(edit.before + edit.after) <= _EXAMPLE_CHARACTERS] or found[:1]
            left_out += [] if found else [path]
        if missed := [path for path in left_out if not (is_document(path) or is_test(path) or is_history(path))]:
            cause = f"No recipe can reproduce the change to {listed(missed)}: it replaces no code to search for."
            raise SetupError(cause, "Learn from a run that replaces an old form of code by a new one.")
        if not (recipe.operations or forms):
            cause = "That change replaces no code, so a recipe would have nothing to search for."
            raise SetupError(cause, "Learn from a run that replaces an old form of code by a new one.")
        # The model's are meant for any project. The change's own may take short cuts that are right only in this one.
        examples = [*filter(partial(_shows_the_change, forms), recipe.examples)] or examples
        recipe = recipe.model_copy(update={"old_forms": tuple(forms), "examples": _distinct(examples, _MOST_EXAMPLES)})
        cases = (case for case in self._definitions() if not fault_in(recipe, case))
        return recipe.model_copy(update={"cases": _distinct([*cases], _MOST_CASES)}), left_out

    def _extended(self, recipe: Recipe, operations: Iterable[Operation]) -> Recipe:
        """Without the patterns whose work is not all in the change, such as one that a resident had to correct."""
        for operation in operations:
            extended = recipe.model_copy(update={"operations": (*recipe.operations, str(operation))})
            recipe = extended if operation.verb != "rewrite" or self._is_borne_out(recipe, extended) else recipe
        return recipe

    def _is_borne_out(self, recipe: Recipe, extended: Recipe) -> bool:
        """The further pattern makes some of the change, and nothing else, in the whole project."""
        before, after = self._operated(recipe), self._operated(extended)
        paths = after.since(before).paths
        return bool(paths) and all(
            is_on_the_way(
                path, source_of(path, self.tree, before), source_of(path, self.tree, after), self._after(path)
            )
            for path in paths
        )

    def _is_gone(self, form: str, recipe: Recipe) -> bool:
        """The project has it nowhere after the change. It had it before, or an example shows it for other projects."""
        application = Application(recipe.model_copy(update={"old_forms": (form,)}), self.tree, self.index)
        is_shown = any(_shows_the_change([form], example) for example in recipe.examples)
        return (is_shown or bool(application.old_forms(Draft()))) and not application.old_forms(self.change)

    def _operated(self, recipe: Recipe) -> Draft:
        return Application(recipe, self.tree, self.index).operated(Draft())[1]

    def _after(self, path: str) -> str:
        return source_of(path, self.tree, self.change)

    def _edits(self, path: str, text: str) -> Iterator[Example]:
        old, new = text.split("\n"), self._after(path).split("\n")
        for hunk in differences(old, new):
            before, after = old[hunk.start : hunk.end], new[hunk.new_start : hunk.new_end]
            if "".join(before).strip() and tokens("\n".join(before)) != tokens("\n".join(after)):
                yield _example(path, before, after)

    def _definitions(self) -> Iterator[Example]:
        """The functions and variables that the change has edited, or whole files where those are small."""
        for path in (path for path in self.change.paths if not is_document(path)):
            texts = source_of(path, self.tree, Draft()), self._after(path)
            old, new = (
                {
                    found.name: text.split("\n")[found.start - 1 : found.end]
                    for found in outline_of(path, text).definitions
                    if found.kind != "class"
                }
                for text in texts
            )
            pairs = [(old[name], new[name]) for name in old if old[name] != new.get(name, old[name])]
            for before, after in pairs or [(texts[0].split("\n"), texts[1].split("\n"))] * all(texts):
                if len("".join([*before, *after])) <= _CASE_CHARACTERS:
                    yield _example(path, before, after)

    def _new_imports(self) -> Iterator[str]:
        """One name to a statement in Python, so that no file gets more than it needs."""
        for path in self.change.paths:
            before, text = outline_of(path, source_of(path, self.tree, Draft())).imports, self._after(path)
            known = {(found.module, name) for found in before for name in found.names}
            for found in (found for found in outline_of(path, text).imports if found.start and found.top_level):
                for name in (name for name in found.names if (found.module, name) not in known):
                    if found.module.startswith("."):
                        continue  # it would mean something else in another project
                    if path.endswith(".py") and name.name:
                        yield f"from {found.module} import {name.name}{f' as {name.alias}' * (name.alias != name.name)}"
                    else:
                        yield "\n".join(text.split("\n")[found.start - 1 : found.end])


def _patterns_in(lines: Sequence[str]) -> list[Operation]:
    return [operation for line in lines for operation in parse_operations(line) if operation.verb == "rewrite"]


def _example(path: str, before: Sequence[str], after: Sequence[str]) -> Example:
    old, new = (dedent("\n".join(lines)).strip("\n") for lines in (before, after))
    suffix = suffix_of(path)
    return Example(path=f"example{suffix}" if suffix.startswith(".") else suffix, before=old, after=new)


def _has_any(forms: Sequence[str], edit: Example) -> bool:
    return any(lines_with(OldForm(form, is_code=True), edit.before, edit.path) for form in forms)


def _shows_the_change(forms: Sequence[str], example: Example) -> bool:
    """For an example that a model has made up."""
    is_left = _has_any(forms, example.model_copy(update={"before": example.after}))
    return len(example.before + example.after) <= _EXAMPLE_CHARACTERS and _has_any(forms, example) and not is_left


def _forms_in(edit: Example) -> list[str]:
    """What might mark such a place, the most general first: a word that the edit drops, a phrase, a whole line."""
    words = (word for word in re.findall(r"[^\W\d]\w*", edit.before) if len(word) >= _SHORTEST_WORD)
    phrases = re.findall(r"(?=\b([^\W\d]\w*[ .]\w+))", edit.before)
    lines = filter(None, map(str.strip, edit.before.split("\n")))
    return [form for form in dict.fromkeys([*words, *phrases, *lines]) if not mentions(edit.after, form)]


def _distinct(examples: Sequence[Example], most: int) -> tuple[Example, ...]:
    """One of each kind of edit, the shortest first."""
    kinds: dict[frozenset[str], Example] = {}
    for example in sorted(examples, key=lambda example: len(example.before + example.after)):
        kinds.setdefault(kind_of(example), example)
    return tuple(dict.fromkeys([*kinds.values(), *examples]))[:most]
