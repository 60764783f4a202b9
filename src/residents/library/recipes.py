"""A change that can be made again elsewhere: one plain file in its entry. An approval is for that file's content."""

from pydantic import field_validator

from residents.domain.errors import SetupError
from residents.domain.operation import parse_operation
from residents.episode.objects import digest_of
from residents.library.entry import Card, Entry, NewEntry
from residents.library.stored import Stored, as_bytes, load

FAMILY, FILE = "recipe", "recipe.json"
_APPROVED = "approved"


class Example(Stored):
    path: str  # only its ending counts
    before: str
    after: str


class Recipe(Stored):
    name: str
    description: str  # when it applies
    suffixes: tuple[str, ...]  # of the files that it is for
    keeps_behaviour: bool = False  # then a function that it makes behave otherwise is broken
    operations: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()  # statements that the operations' results may need
    old_forms: tuple[str, ...] = ()  # texts, or patterns with $VARIABLES, that show what is left to do
    instructions: str = ""  # for the resident that does what is left
    examples: tuple[Example, ...] = ()  # of such edits
    cases: tuple[Example, ...] = ()  # on which it is tried before it is approved

    @field_validator("operations")
    @classmethod
    def _are_operations(cls, lines: tuple[str, ...]) -> tuple[str, ...]:
        for line in (line for line in lines if not parse_operation(line)):
            raise ValueError(f"`{line}` is not an operation")
        return lines

    @field_validator("old_forms")
    @classmethod
    def _are_not_blank(cls, forms: tuple[str, ...]) -> tuple[str, ...]:
        if not all(map(str.strip, forms)):
            raise ValueError("one of them is empty")
        return forms

    @property
    def digest(self) -> str:
        return digest_of(self.model_dump_json().encode())

    def as_entry(self, *, is_approved: bool) -> NewEntry:
        words = " ".join([*self.operations, *self.old_forms])
        source = {_APPROVED: self.digest} if is_approved else {}
        card = Card(kind=FAMILY, description=self.description, keywords=words, source={**source})
        return NewEntry(self.name, card, "", files={FILE: as_bytes(self)})


def recipe_of(entry: Entry) -> Recipe:
    if entry.family != FAMILY:
        raise SetupError(f"{entry.address} is not a recipe.", "`residents library list` shows what there is.")
    if not (recipe := load(Recipe, entry.folder / FILE)):
        raise SetupError(f"{entry.folder / FILE} is missing.", "Restore it, or learn the recipe again.")
    return recipe.model_copy(update={"name": entry.name})


def is_approved(entry: Entry) -> bool:
    try:
        return entry.card.source.get(_APPROVED) == recipe_of(entry).digest
    except SetupError:
        return False


def approved_recipe(entry: Entry) -> Recipe:
    recipe = recipe_of(entry)
    if not is_approved(entry):
        state = "has changed since it was approved" if _APPROVED in entry.card.source else "is not approved yet"
        remedy = f"Read `residents library show {entry.address}`, then run `residents library approve {entry.address}`."
        raise SetupError(f"{entry.address} {state}.", remedy)
    return recipe
