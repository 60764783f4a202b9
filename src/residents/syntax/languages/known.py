"""The languages that the index understands. Any other text file is searched as text."""

from importlib import import_module
from pkgutil import iter_modules

from residents.syntax import languages
from residents.syntax.languages.language import Language

# A language is found by being in a module of this folder.
_MODULES = (import_module(f"{languages.__name__}.{found.name}") for found in iter_modules(languages.__path__))
_FOUND = {
    value.suffixes: value for module in _MODULES for value in [*vars(module).values()] if isinstance(value, Language)
}
LANGUAGES = tuple(_FOUND.values())
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes}


def language_for(path: str) -> Language | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :])
