"""Where a Python function's new result holds its old one."""

import ast
import re

from residents.domain.wording import mentions
from residents.families.file.strict.code.function import Function
from residents.families.file.strict.mechanics.calls import nodes_of


def access_to_old_result(before: Function, after: Function, words: str) -> str:
    """Where each new result holds the old one: how to get it out. `words` may name the parts, as "(name, votes)"."""
    old, new = _results(before), _results(after)
    pairs = zip(old, new, strict=True) if len(old) == len(new) else ()
    same = [{way for way, part in _parts(now) if ast.dump(part) == ast.dump(was)} for was, now in pairs]
    ways = set[str].intersection(*same) if same else set[str]()
    labels = re.search(r"\((\w+(?:, \w+)+)\)", words)
    if not ways and labels and new and all(isinstance(one, ast.Tuple) for one in new):
        former = " ".join(
            [*re.findall(r"\b(?:just|only|instead of|rather than) ([^.,;]*)", words), *map(ast.unparse, old)]
        )
        ways = {f"[{at}]" for at, label in enumerate(labels[1].split(", ")) if mentions(former, label)}
    return ways.pop() if len(ways) == 1 else ""


def _results(function: Function) -> list[ast.expr]:
    returns = (one for one in nodes_of(function.text) if isinstance(one, ast.Return) and one.lineno in function.body)
    return [one.value for one in sorted(returns, key=lambda one: one.lineno) if one.value]


def _parts(result: ast.expr) -> list[tuple[str, ast.expr]]:
    match result:
        case ast.Tuple(elts=parts):
            return [(f"[{at}]", part) for at, part in enumerate(parts)]
        case ast.Dict(keys=keys, values=values):
            pairs = zip(keys, values, strict=True)
            return [(f"[{ast.unparse(key)}]".replace("'", '"'), value) for key, value in pairs if key]
        case ast.Call(func=ast.Name(id=name), keywords=keywords) if name[0].isupper():
            return [(f".{one.arg}", one.value) for one in keywords]
        case _:
            return []
