"""Definitions of a file that does not parse. One open bracket hides many from the grammar, but indentation holds."""

import re
from dataclasses import replace

from residents.syntax.symbols import Definition

_HEADER = re.compile(r"(?:async +)?(def|class) +(\w+)")
_LONG_STRING = re.compile(r'("""|\'\'\').*?\1', re.DOTALL)


def takes_self(signature: str) -> bool:
    return re.search(r"\(\s*(?:self|cls)\b", signature) is not None


def recovered(text: str, parsed: list[Definition]) -> list[Definition]:
    """What the indentation shows, with the grammar's details wherever the two agree."""
    known = {(d.name, d.header, d.end): d for d in parsed}
    blocks = [known.get((d.name, d.header, d.end), d) for d in _indented_blocks(text)]
    in_functions = {line for d in blocks if d.kind == "function" for line in range(d.start, d.end + 1)}
    variables = [d for d in parsed if d.kind == "variable" and d.start not in in_functions]
    return sorted(blocks + variables, key=lambda d: d.start)


def _indented_blocks(text: str) -> list[Definition]:
    # The lines of a long string become closing brackets, which belong to whatever block is open.
    lines = _LONG_STRING.sub(lambda match: '""' + "\n)" * match[0].count("\n"), text).split("\n")
    blocks: list[Definition] = []
    unfinished: list[tuple[int, Definition]] = []
    decorated = last = 0
    for number, line in enumerate([*lines, "end"], 1):
        code = line.lstrip()
        indent = len(line) - len(code)
        if not code or code.startswith("#"):
            continue
        while unfinished and indent <= unfinished[-1][0] and code[0] not in ")]}":
            blocks.append(replace(unfinished.pop()[1], end=last))
        last = number
        owner = unfinished[-1][1] if unfinished else None
        if code.startswith("@"):
            decorated = decorated or number
        elif header := _HEADER.match(code):
            if owner is None or owner.kind == "class":
                name = f"{owner.name}.{header[2]}" if owner else header[2]
                kind = "class" if header[1] == "class" else "function"
                signature = code.rstrip().removesuffix(":")
                block = Definition(name, kind, decorated or number, number, number, number + 1, signature)
                block = replace(block, is_constructor=name.endswith(".__init__"), is_method=takes_self(signature))
                unfinished.append((indent, block))
            decorated = 0
    return blocks
