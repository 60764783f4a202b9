"""A Python signature that the task spells out, which then need not be asked for."""

import ast
import re
from contextlib import suppress

from residents.domain.wording import mentions
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.reading.contracts import is_only_an_example, spelled_signature
from residents.families.file.strict.reading.intent import Intent


def with_spelled_signature(function: Function, intent: Intent) -> str:
    """The file's text; as it was where the task leaves anything open."""
    header = function.header
    old = _arguments(header[header.find("(") :].partition("#")[0].strip().removesuffix(":"))
    spelled = spelled_signature(function.name, intent)
    if (
        not old
        or function.language != "python"
        or "#" in header
        or (spelled and is_only_an_example(function.name, intent))
    ):
        return function.text
    new = _arguments(spelled) if spelled else _keyword_only(old, intent)
    if not new or ast.dump(new) == ast.dump(old):
        return function.text
    known = {one.arg: one for one in _all(old)}
    for one in _all(new):
        one.annotation = one.annotation or (known[one.arg].annotation if one.arg in known else None)
    if old.args and old.args[0].arg in ("self", "cls") and old.args[0].arg not in (one.arg for one in new.args):
        new.args.insert(0, old.args[0])
    written = ast.unparse(new) if "'" in header or '"' in ast.unparse(new) else ast.unparse(new).replace("'", '"')
    written = re.sub(r"(: [^,=]+(?:, [^,=]+\])?)=", r"\1 = ", written)
    end = re.search(r"\)\s*(?:->.*)?:\s*$", header, re.DOTALL)
    return function.text.replace(header, f"{header[: header.find('(')]}({written}{end[0]}", 1) if end else function.text


def _keyword_only(old: ast.arguments, intent: Intent) -> ast.arguments | None:
    """From the first parameter that is named on."""
    words = " ".join(clause.partition("keyword-only")[0] for clause in intent.clauses if "keyword-only" in clause)
    first = next((at for at, one in enumerate(old.args) if mentions(words, one.arg)), None)
    if first is None or old.vararg:
        return None
    defaults = [*[None] * (len(old.args) - len(old.defaults)), *old.defaults]
    kept = [one for one in defaults[:first] if one]
    names, values = [*old.args[first:], *old.kwonlyargs], [*defaults[first:], *old.kw_defaults]
    return ast.arguments(old.posonlyargs, old.args[:first], None, names, values, old.kwarg, kept)


def _arguments(signature: str) -> ast.arguments | None:
    with suppress(SyntaxError, ValueError):
        if isinstance(function := ast.parse(f"def _{signature}: ...").body[0], ast.FunctionDef):
            return function.args
    return None


def _all(arguments: ast.arguments) -> list[ast.arg]:
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs]
