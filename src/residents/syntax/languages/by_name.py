"""Languages whose imports are not followed. Their definitions and references meet by name."""

import re
from collections.abc import Callable
from dataclasses import replace

from residents.syntax.languages.grammar import Grammar
from residents.syntax.languages.language import Language, NoModules, SyntaxCheck
from residents.syntax.languages.outline_query import OutlineQuery
from residents.syntax.languages.references import references_in
from residents.syntax.symbols import Outline

_CSHARP, _RUBY, _BASH = Grammar("c_sharp"), Grammar("ruby"), Grammar("bash")
_PHP_PAGE, _PHP_CODE = Grammar("php", "language_php"), Grammar("php", "language_php_only")


def _php(text: str) -> Grammar:
    """A snippet comes without its `<?php`."""
    is_bare = "<?" not in text and re.match(r"[^<]*\b(function \w+\(|class \w+)", text)
    return _PHP_CODE if is_bare else _PHP_PAGE


def _no_checks(_path: str) -> list[SyntaxCheck]:
    """The shell's syntax is too loose for its grammar to be the judge."""
    return []


def _language(name: str, suffixes: str, grammar_for: Callable[[str], Grammar], class_opening: str = "") -> Language:
    return Language(
        name,
        tuple(suffixes.split()),
        lambda _path, text: Outline(OutlineQuery(grammar_for(text), text).definitions),
        lambda text: references_in(grammar_for(text), text),
        lambda _path: [lambda text: grammar_for(text).problems(text)],
        NoModules,
        grammar_for,
        class_opening,
    )


CSHARP = _language("csharp", ".cs", lambda _: _CSHARP, "class _ {")
RUBY = _language("ruby", ".rb .rake .gemspec", lambda _: _RUBY)
PHP = _language("php", ".php", _php, "class _ {")
SHELL = replace(_language("shell", ".sh .bash", lambda _: _BASH), syntax_checks=_no_checks)
