"""The files and definitions that a text names. Tokens are matched against the index; no language is understood."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import PurePosixPath

from residents.domain.operation import parameter_in, split_place
from residents.domain.paths import is_test
from residents.index.index import Index
from residents.index.naming import files_meant
from residents.index.terms import parts_of
from residents.syntax.outline import language_of
from residents.syntax.symbols import last_part, owner_of

# From U+0E00 on come the scripts that put no space beside a name, so a change of script ends a word.
_LETTER, _UNSPACED_LETTER = r"[^\W\u0e00-\u1dff\u2000-\U0010ffff]", r"[^\W\x00-\u0dff\u1e00-\u1fff]"
_WORD = re.compile(rf"{_LETTER}+|{_UNSPACED_LETTER}+")
_TOKEN = re.compile(rf"(?:{_LETTER}|[./\\-])+|{_UNSPACED_LETTER}+")
_FILE_NAME = re.compile(r"(?:[\w.-]+/)*[\w.-]*\w\.[A-Za-z]\w{0,7}")
_DATA_SUFFIXES = {".md", ".rst", ".txt", ".json", ".toml", ".yaml", ".yml", ".ini", ".cfg", ".csv", ".html", ".css"}
_LONGEST_TOKEN = 200
_MOST_TOKENS = 1_000  # of a long text, from its start and its end
_MOST_MEANINGS, _MOST_PLACES, _MOST_TYPOS = 12, 200, 12
_MOST_SPACED = 600  # characters in which names may be written with spaces
_ALIKE = 0.88


@dataclass(frozen=True)
class Names:
    """A place is `path` or `path::Class.method`. Of a name with many meanings, the likeliest are kept."""

    files: tuple[str, ...] = ()
    new_files: tuple[str, ...] = ()  # written like a path, and not in the project
    definitions: tuple[str, ...] = ()  # the places whose name is in the text, letter for letter
    words: tuple[str, ...] = ()  # those that could be identifiers, once each and in order
    # The places that each spelling may stand for: also folders, modules, and names with a typo or in another case.
    meanings: Mapping[str, tuple[str, ...]] = field(default_factory=dict[str, tuple[str, ...]])
    keywords: tuple[str, ...] = ()  # the words that are written as in `name=value`

    @property
    def subjects(self) -> tuple[str, ...]:
        """The places that an operation may start from."""
        return _distinct(place for places in self.meanings.values() for place in places)

    @property
    def guessed(self) -> tuple[str, ...]:
        """The places that a word in the form of code comes near to: a misspelt name, or a path without its suffix."""
        near = (places[0] for word, places in self.meanings.items() if is_written_as_code(word))
        return _distinct(
            place
            for place in near
            if place not in (*self.definitions, *self.files) and language_of(split_place(place)[0])
        )

    def refers_to(self, place: str) -> bool:
        """Naming a file is not referring to each definition in it."""
        path, name = split_place(place)
        if parameter := parameter_in(place):
            return parameter in self.words
        if name:
            return last_part(name) in self.words or place in self.subjects
        return path.rstrip("/") in self.subjects


def names_in(text: str, index: Index) -> Names:
    tokens = _ends(_distinct(token.rstrip("./\\-").lstrip("-") for token in _TOKEN.findall(text)))
    words = _ends(_distinct(word for token in tokens for word in _WORD.findall(token) if word.isidentifier()))
    project = _Project(index)
    spellings = _distinct([*tokens, *words])
    files = {token: files_meant(index, token) for token in tokens}
    defined = {spelling: project.definitions(spelling) for spelling in spellings}
    guessed = project.near_misses([word for word in words if not defined[word]], words)
    for name, places in project.spaced_out(_WORD.findall(text[:_MOST_SPACED])).items():
        if name not in defined:
            spellings, defined[name], guessed[name] = (*spellings, name), [], places
    # A file that defines a distinctive name of the text is a likelier `base.py` than the others.
    homes = {split_place(places[0])[0] for places in defined.values() if len(places) == 1}
    context = {word.lower() for word in words}

    def likeliest(places: Iterable[str]) -> tuple[str, ...]:
        def rank(place: str) -> tuple[int, bool, bool, int]:
            path, name = split_place(place)
            return -support(place, context), path not in homes, is_test(path), name.count(".")

        return tuple(sorted(_distinct(places), key=rank)[:_MOST_MEANINGS])

    def literal(found: Mapping[str, list[str]]) -> tuple[str, ...]:
        groups = sorted(found, key=lambda spelling: not is_written_as_code(spelling))
        return _distinct(place for spelling in groups for place in likeliest(found[spelling]))[:_MOST_PLACES]

    meanings: dict[str, tuple[str, ...]] = {}
    for spelling in spellings:
        paths = files.get(spelling) or project.modules(spelling)
        if places := (*likeliest(defined[spelling] or guessed.get(spelling, ())), *likeliest(paths)):
            meanings[spelling] = places
    keywords = tuple(word for word in words if f"{word}=" in text)
    new_files = (token for token in tokens if token not in meanings and _is_file_name(token))
    return Names(literal(files), _distinct(new_files)[:_MOST_PLACES], literal(defined), words, meanings, keywords)


def support(place: str, context: Collection[str]) -> int:
    """How much of what surrounds a place is among these lower-case words. Its file and class count most."""
    path, name = split_place(place)
    *folders, stem = path.lower().removesuffix(PurePosixPath(path).suffix).split("/")
    nearest = {stem, *owner_of(name).lower().split(".")} if name else set[str]()
    return 2 * sum(word in context for word in nearest) + sum(folder in context for folder in set(folders))


def is_written_as_code(spelling: str) -> bool:
    return not spelling.isalpha() or len(parts_of(spelling)) > 1


class _Project:
    def __init__(self, index: Index) -> None:
        self._index = index
        self._modules: defaultdict[str, set[str]] = defaultdict(set)  # source files and their folders, by bare name
        for path in filter(language_of, index.paths):
            self._modules[path.rpartition("/")[2].rpartition(".")[0]].add(path)
            while path := path.rpartition("/")[0]:
                self._modules[path.rpartition("/")[2]].add(path)

    def definitions(self, spelling: str) -> list[str]:
        """The places that `total`, `Cart.total` or `shop.cart.total` may mean."""
        if not all(part.isidentifier() for part in spelling.split(".")):
            return []
        if (symbols := self._index.symbols(spelling)) or "." not in spelling:
            return [f"{symbol.path}::{symbol.name}" for symbol in symbols]
        symbols = self._index.symbols(last_part(spelling))
        dotted = {f".{_dotted(symbol.path)}.{symbol.name}": symbol for symbol in symbols}
        return [f"{symbol.path}::{symbol.name}" for name, symbol in dotted.items() if name.endswith(f".{spelling}")]

    def spaced_out(self, words: Sequence[str]) -> dict[str, list[str]]:
        """Names that the text writes with spaces, as "select proxy" for `select_proxy`."""
        runs = (words[start : start + size] for size in (3, 2) for start in range(len(words) - size + 1))
        names = dict.fromkeys("_".join(run).lower() for run in runs if all(map(str.isalpha, run)))
        found = {
            name: [place for place in self.definitions(name) if not is_test(split_place(place)[0])] for name in names
        }
        return {
            name: places for name, places in found.items() if len(places) == 1 and "." not in split_place(places[0])[1]
        }

    def modules(self, spelling: str) -> list[str]:
        """The source files and folders that `cart`, `shop.cart` or `shop/cart` may mean."""
        dotted = spelling.replace("\\", ".").replace("/", ".").strip(".")
        paths = self._modules.get(last_part(dotted), ())
        return sorted(path for path in paths if f".{_dotted(path)}".endswith(f".{dotted}"))

    def near_misses(self, unknown: Sequence[str], words: Collection[str]) -> dict[str, list[str]]:
        """The places that unknown words may be typos for. A name that the text also spells correctly is left out."""
        compounds = [word for word in unknown if is_written_as_code(word)][:_MOST_TYPOS]
        found: dict[str, list[str]] = {}
        for word in unknown:
            names = [word.capitalize(), word.lower()]
            if word in compounds:
                sql = (
                    "SELECT DISTINCT lower(last), last FROM definitions WHERE abs(length(last) - ?) < 4 AND last LIKE ?"
                )
                alike = dict(self._index.rows(sql, len(word), f"{word[0]}%"))
                names += [alike[name] for name in get_close_matches(word.lower(), alike, 1, _ALIKE)]
            found[word] = [place for name in names if name not in words for place in self.definitions(name)]
        return found


def _dotted(path: str) -> str:
    return (path.rpartition(".")[0] if language_of(path) else path).replace("/", ".")


def _is_file_name(token: str) -> bool:
    is_known_kind = language_of(token) or PurePosixPath(token).suffix in _DATA_SUFFIXES
    return bool(_FILE_NAME.fullmatch(token) and ("/" in token or is_known_kind))


def _distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, texts)))


def _ends(tokens: Sequence[str]) -> tuple[str, ...]:
    short = tuple(token for token in tokens if len(token) <= _LONGEST_TOKEN)
    half = _MOST_TOKENS // 2
    return short if len(short) <= _MOST_TOKENS else short[:half] + short[-half:]
