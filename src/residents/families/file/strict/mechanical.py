"""Answers that need no model. Like any other, they are taken only if the function then behaves as before."""

import re
from collections.abc import Mapping
from textwrap import indent

from residents.domain.wording import mentions
from residents.families.editing.replace import indent_of
from residents.families.file.strict.function import SourceFunction
from residents.syntax.lexer import bracketed, parameter_names

_BODY = r"(?P<body>(?:(?P=depth)[ \t]+.*\n)+)"


def with_constant(code: str, name: str, value: str) -> str:
    """A new constant takes the place of its value."""
    for spelling in {value, value.translate(str.maketrans("'\"", "\"'"))}:
        code = re.sub(rf"(?<![\w.]){re.escape(spelling)}(?![\w.])", lambda _: name, code)
    return code


def with_call(code: str, function: SourceFunction) -> str:
    """A call of the new function takes the place of the lines that it was made from."""
    *steps, last = (line.strip().removesuffix(";") for line in function.code.split("\n") if line.strip())
    result = last.removeprefix("return ")
    if steps and (assigned := re.fullmatch(rf"(?:const |let )?{re.escape(result)} = (.*)", steps[-1])):
        *steps, result = *steps[:-1], assigned[1]
    parameters = parameter_names(function.definition.signature)
    seen: list[str] = []

    def pattern(piece: str) -> str:
        if piece not in parameters:
            return re.escape(piece)
        seen.append(piece)
        return f"(?P<{piece}>[^\n]+?)" if seen.count(piece) == 1 else f"(?P={piece})"

    *lines, value = ("".join(map(pattern, re.split(r"(?<![.\w])(\w+)", text))) for text in (*steps, result))
    form = "".join(rf"[ \t]*{line};?\n" for line in lines) + rf"(?P<_start>[ \t]*(?:return |[^\n=]+= )){value}(?=;?$)"
    if set(seen) != set(parameters) or not last.startswith("return "):
        return code
    call = f"{function.name}({', '.join(rf'{chr(92)}g<{name}>' for name in parameters)})"
    return re.sub(f"(?m)^{form}", rf"\g<_start>{call}", code)


def with_parts(code: str, callee: str, parts: Mapping[str, str]) -> str:
    """The parts of a call's result are read in their new places."""
    for call in reversed(list(re.finditer(rf"(?:await )?(?:\w+\.)*\b{re.escape(callee)}(?=\()", code))):
        end = call.end() + bracketed(code[call.end() :])[1]
        above, below = code[: call.start()], code[end:]
        target = re.search(r"(?m)^([ \t]*)(const |let |var )?([\w, ()\[\]]+) = \Z", above)
        if "" in parts:
            is_plain = parts[""] != "[0]" and not call[0].startswith("await")  # the first of a list may not be all
            below = parts[""] * is_plain + below
        elif not target or not re.match(r";?[ \t]*(\n|\Z)", below):
            below = _reread(below, r"\A", parts)
        elif target[3].isidentifier():
            below = _reread(below, rf"(?<![\w.]){target[3]}", parts)
        else:
            names = [name.strip() for name in target[3].strip("()[]").split(",")]
            read = {name: new for name, new in zip(names, parts.values(), strict=False) if name.strip("_")}
            above, depth = above[: target.end(1)], target[1]
            if target[2]:
                fields = (name if new == f".{name}" else f"{new[1:]}: {name}" for name, new in read.items())
                above += f"{target[2]}{{ {', '.join(fields)} }} = "
            else:
                held = f"{callee}_result" if mentions(code, "result") else "result"
                above += f"{held} = "
                below = f"\n{depth}{', '.join(read)} = {', '.join(held + new for new in read.values())}{below}"
        code = above + code[call.start() : end] + below
    return code


def _reread(code: str, holder: str, parts: Mapping[str, str]) -> str:
    form = rf"""({holder})(\.\w+|\[["']?\w+["']?\])"""
    return re.sub(form, lambda read: read[1] + parts.get(read[2].replace("'", '"'), read[2]), code)


def with_handler(code: str, callee: str, error: str, *, is_python: bool) -> str:
    """Where a call's result is tested at once, what the test led to now handles the error."""
    call = rf"(?P<call>[^\n=]*\b{re.escape(callee)}\(.*?);?\n"
    if is_python:
        form = rf"(?m)^(?P<depth>[ \t]+)(?P<name>\w+) = {call}(?P=depth)if .*\b(?P=name)\b.*:\n{_BODY}"
        return re.sub(form, lambda found: _python_handler(found, error), f"{code}\n").removesuffix("\n")
    test = rf"(?P=depth)if \([^\n{{]*?\b(?P=name)\b[^\n{{]*?\) (?:\{{\n{_BODY}(?P=depth)\}}|(?P<line>\w.*))$"
    form = rf"(?m)^(?P<depth>[ \t]+)(?:const|let) (?P<name>\w+) = {call}{test}"
    return re.sub(form, lambda found: _script_handler(found, error), code)


def _python_handler(found: re.Match[str], error: str) -> str:
    depth, body = found["depth"], found["body"]
    return f"{depth}try:\n{indent_of(body)}{found['name']} = {found['call']}\n{depth}except {error}:\n{body}"


def _script_handler(found: re.Match[str], error: str) -> str:
    name, inner = found["name"], indent_of(found["body"] or f"{found['depth']}  ")
    step, body = inner.removeprefix(found["depth"]), found["body"] or f"{inner}{found['line']}\n"
    start = f"let {name};\ntry {{\n{step}{name} = {found['call']};\n}} catch (error) {{\n"
    rethrow = f"{step}if (!(error instanceof {error})) throw error;\n"
    return f"{indent(start + rethrow, found['depth'])}{body}{found['depth']}}}"
