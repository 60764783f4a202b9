"""Questions about a site that is not a function: a class, a variable, a run of lines, or new code."""

import re
from dataclasses import replace
from itertools import takewhile
from textwrap import dedent, indent

from residents.families.editing.merge import merge_definitions
from residents.families.editing.placing import after_line, outermost, replace_lines
from residents.families.editing.replace import indent_of
from residents.families.file.strict.comments import with_old_decoration
from residents.families.file.strict.function import definition_of
from residents.families.file.strict.questions import END_OF_FENCE, CodeQuestion
from residents.families.file.strict.sites import EditSite
from residents.syntax.outline import language_of, lines_of, outline_of, snippet_outline
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.document import EditError

_NEW_CODE_TOKENS = 300
_NEXT_STATEMENT = {
    "python": ("\n\n\n", "\n#", "\ndef ", "\nclass ", "\nprint(", "\nif __", "\n@"),
    "": ("\n\n\n", "\n//", "\nfunction ", "\nexport ", "\nclass ", "\nconst ", "\nmodule.", "\nconsole."),
}


def question_about(path: str, text: str, site: EditSite, opening: str = "") -> CodeQuestion:
    """The caller fills in the prompt."""
    language = language_of(path) or path.rpartition(".")[2]
    if site.lines:
        return _about_lines(path, text, site.lines, language)
    if site.name:
        return _about_definition(path, text, site.name, opening, language)

    def place(reply: str) -> str:
        reply = re.sub(rf"\A\s*(?:#|//)? ?{re.escape(path)}\n", "", reply)  # as files are shown to it
        return merge_definitions(path, text, reply) if text.strip() else reply.strip("\n") + "\n"

    fence = f"```{language}"
    return CodeQuestion("afresh", "", fence, (END_OF_FENCE,), _NEW_CODE_TOKENS, place, lambda added: [place(added)])


def _about_definition(path: str, text: str, name: str, opening: str, language: str) -> CodeQuestion:
    """Of a class with methods only the fields are asked for, or a small model would move other code into it."""
    old, short = definition_of(path, text, name), last_part(name)
    stop = _NEXT_STATEMENT.get(language, _NEXT_STATEMENT[""])
    if old and old.kind == "class" and language == "python":
        methods = (found for found in outline_of(path, text).definitions if owner_of(found.name) == old.name)
        end = min((found.start - 1 for found in methods if found.kind == "function"), default=old.end)
        while not text.split("\n")[end - 1].strip():
            end -= 1
        old, stop = replace(old, end=end), (*stop, "\n    def ", "\n    @") if end < old.end else stop
    code = dedent(lines_of(text, old)) if old else ""
    opening = code[: code.index(short) + len(short)] if code else opening

    def place(reply: str) -> str:
        reply = dedent(reply).strip("\n")
        found = [given for given in snippet_outline(path, reply).definitions if given.name == short]
        if not found:
            raise EditError(f"The reply does not define {short}.")
        reply = lines_of(reply, found[0])
        if old:
            reply = with_old_decoration(path, code, reply) if language == "python" else reply
            return replace_lines(text, old, reply.rstrip("\n"))
        if language == "python" and re.fullmatch(r"class \w+:\n(?:\s+\w+: .*\n?)+", reply):
            reply = f"@dataclass\n{reply}"  # the reply was begun below it
        return _with_new(path, text, name, reply, found[0].kind)

    banned = [' """', " lambda"]
    return CodeQuestion(
        "rewrite" if code else "afresh",
        "",
        f"```{language}\n{opening}".rstrip("\n"),
        (END_OF_FENCE, *(stop if opening else ())),
        len(code) // 2 + _NEW_CODE_TOKENS,
        place,
        lambda added: [place(opening + added + "\n")],
        banned=tuple(token for token in banned if token not in code and (code or token != " lambda")),
    )


def _with_new(path: str, text: str, name: str, code: str, kind: str) -> str:
    """Inserts a new definition beside those of its kind, and so before any table or export that is to list it."""
    is_python, tops = language_of(path) == "python", outermost(outline_of(path, text))
    if owner := owner_of(name):
        member = (
            f"class {owner}:\n{indent(code, '    ')}" if is_python else f"class {owner} {{\n{indent(code, '  ')}\n}}"
        )
        return merge_definitions(path, text, member)
    if not text.strip():
        return f"{code}\n"
    gap = ["", ""] if is_python else [""]
    first = next((top for top in tops if top.kind != "variable"), None)
    leading = [top for top in tops if top.name != "exports" and (not first or top.start < first.start)]
    later = list(takewhile(lambda top: top.kind != "variable", tops[tops.index(first) :])) if first else []
    alike = {"variable": leading, "class": [top for top in later if top.kind == "class"]}
    if before := alike.get(kind, later):
        return after_line(text, before[-1].end, [code] if kind == "variable" else [*gap, code])
    if first and leading:
        return after_line(text, leading[-1].end, [*gap, code])
    if first:
        above = "".join(f"{line}\n" for line in text.split("\n")[: first.start - 1])
        above = re.sub(r"(?m)(?:^\s*?(?:#|//|/?\*).*\n)+\Z", "", above)  # the comment on `first` stays with it
        return after_line(text, above.count("\n"), [code, *gap])
    return merge_definitions(path, text, code)


def _about_lines(path: str, text: str, span: tuple[int, int], language: str) -> CodeQuestion:
    lines, (start, end) = text.split("\n"), span
    code = "\n".join(lines[start - 1 : end])

    def place(reply: str) -> str:
        new = reply.strip("\n").split("\n")
        if outline_of(path, dedent(reply)).definitions[1:] and len(new) > 2 * (end - start + 1):
            return merge_definitions(path, text, reply)
        is_short = 3 * len(reply.split()) < 2 * len(code.split()) and end - start > 2
        if not language_of(path) and (is_short or reply.count("```") < code.count("```")):
            raise EditError("The reply leaves out much of the text.", "Send all of it, with your change.")
        new = [indent_of(code) + line for line in new] if indent_of(code) and not indent_of(new[0]) else new
        return "\n".join([*lines[: start - 1], *new, *lines[end:]])

    # How a definition begins is seldom what changes, and it keeps a small model from wandering off.
    opening = f"\n{code.partition('(')[0]}(" if language_of(path) and "(" in lines[start - 1] else ""
    tokens = len(code) // 2 + 120
    return CodeQuestion(
        "rewrite", "", f"```{language}{opening}", (END_OF_FENCE,), tokens, place, lambda added: [place(opening + added)]
    )
