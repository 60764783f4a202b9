"""Whether a file is of the product itself, as far as its path tells."""

import re

from residents.domain.paths import is_test
from residents.syntax.outline import language_of

_ASIDE = re.compile(
    r"(^|/)(docs?|examples?|samples?|demos?|tutorials?|galler(y|ies)|bench(es|marks?)?|scripts"
    r"|extern(al)?s?|_?vendor(ed)?|third_?party)/"
)


def is_source(path: str) -> bool:
    return bool(language_of(path)) and not is_test(path)


def is_peripheral(path: str) -> bool:
    """Whether it lies among the docs, examples, benchmarks, scripts or vendored code."""
    return bool(_ASIDE.search(path))
