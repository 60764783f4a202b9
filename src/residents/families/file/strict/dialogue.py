"""What a small model has before it in a change: the excerpt, and the edits that were taken so far.

All residents of a run share it, so each sees what the others wrote, and the model's cache holds all but the question.
"""

from collections import defaultdict
from functools import cached_property

from residents.families.excerpt import Excerpt
from residents.families.file.strict.novelty import words_of
from residents.syntax.symbols import last_part

_MOST_CHARACTERS = 3_000  # of the edits


class Dialogue:
    def __init__(self, excerpt: Excerpt) -> None:
        self.excerpt = excerpt
        self.differing_calls = defaultdict[str, list[str]](list)  # by function, those whose result has changed
        self._messages: list[str] = []

    def ending_with(self, question: str) -> tuple[str, ...]:
        return self.excerpt.request("resident", *self._messages, question).conversation

    def remember(self, question: str, reply: str) -> None:
        self._messages += [question, reply]
        while sum(map(len, self._messages)) > _MOST_CHARACTERS:
            del self._messages[:2]

    def shows(self, code: str) -> bool:
        return any(code.strip() in text for text in (*self.excerpt.texts.values(), *self._messages))

    @cached_property
    def known_text(self) -> str:
        excerpt = self.excerpt
        return "\n".join([excerpt.text, excerpt.context.task.wording, *map(excerpt.source, excerpt.texts)])

    @cached_property
    def wanted_words(self) -> set[str]:
        """Those of the task, and the names that the reading gave."""
        context = self.excerpt.context
        return words_of(".txt", " ".join([context.task.wording.replace("#", " "), *context.spec.subjects]))

    @cached_property
    def new_words(self) -> set[str]:
        return self.wanted_words.difference(*(words_of(path, text) for path, text in self.excerpt.texts.items()))

    @cached_property
    def only_adds(self) -> bool:
        """The task is a new parameter, or a new field or entry in a table with the code that goes with it."""
        spec, definitions = self.excerpt.context.spec, self.excerpt.definitions
        kinds = {definitions[place].kind for place in spec.subjects if place in definitions}
        return self.has_new_parameter or (kinds > {"function"} and bool(self.new_words))

    @cached_property
    def has_new_parameter(self) -> bool:
        """The reading added a parameter, with a default that keeps old calls as they are."""
        return any(
            step.verb == "signature" and step.to.startswith("...") for step in self.excerpt.context.spec.operations
        )

    @cached_property
    def defined_names(self) -> list[str]:
        return [last_part(found.name) for found in self.excerpt.definitions.values()]
