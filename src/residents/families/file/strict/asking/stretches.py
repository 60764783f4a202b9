"""Questions about what is no function: a class, a variable, a run of lines, or something that does not exist yet."""

import re
from textwrap import dedent, indent

from residents.families.file.merge import merge_definitions
from residents.families.file.replace import indent_of
from residents.families.file.strict.asking.questions import END_OF_FENCE, Question, prompt_for
from residents.families.file.strict.code.comments import with_old_trimmings
from residents.families.file.strict.reading.sites import Site
from residents.syntax.outline import language_of, lines_of, outline_of
from residents.syntax.symbols import last_part, owner_of
from residents.workspace.document import EditError


def about_site(path: str, text: str, site: Site, instruction: str, failure: str, background: str = "") -> Question:
    if site.name and language_of(path) == "python":
        return _about_definition(path, text, site.name, instruction, failure, background)
    found = outline_of(path, text).find(site.name)[-1:] if site.name else []
    return _about_lines(path, text, (found[0].start, found[0].end) if found else site.lines, instruction, failure)


def _about_definition(path: str, text: str, name: str, instruction: str, failure: str, background: str) -> Question:
    """A Python class or variable, or a definition that does not exist yet."""
    found = outline_of(path, text).find(name)
    code, short = dedent(lines_of(text, found[-1])) if found else "", last_part(name)
    signature = re.search(rf"`(?:def )?({short}\([\w\s,=*:]*\))`", instruction)
    guess = f"def {signature[1]}:" if signature else f"def {short}("
    guess = f"{short} =" if short.isupper() else f"class {short}" if short[0].isupper() else guess
    if not found and short[0].isupper() and re.search(r"\bdata ?class", instruction):
        guess = f"@dataclass\n{guess}"
    if not found and short[0].isupper() and "namedtuple" in instruction:
        guess = f"{short} = namedtuple("
    opening = code[: code.index(short) + len(short)] if found else guess

    def place(reply: str) -> str:
        reply = with_old_trimmings(path, code, reply) if found and "import " not in reply else reply
        reply = f"class {owner_of(name)}:\n{indent(reply, '    ')}" if owner_of(name) else reply
        return merge_definitions(path, text, reply, {}) if text.strip() else reply.strip("\n") + "\n"

    ends = (
        ("\n",)
        if short.isupper() and "\n" not in code
        else ("\n\n\n", "\n#", "\ndef ", "\nclass ", "\nprint(", "\nif __")
    )
    return Question(
        "rewrite" if found else "afresh",
        prompt_for(code, short, "python", instruction, failure, background),
        f"```python\n{opening}",
        (END_OF_FENCE, *ends),
        len(code) // 2 + 250,
        place,
        lambda added: [place(opening + added + "\n")],
        banned=(" #",) if short[0].isupper() else (" #", ' """'),
    )


def _about_lines(path: str, text: str, span: tuple[int, int] | None, instruction: str, failure: str) -> Question:
    """A run of lines; with no span, the whole of a new file."""
    lines = text.split("\n")
    start, end = span or (1, 0)
    code = "\n".join(lines[start - 1 : end])
    language = language_of(path) or path.rpartition(".")[2]

    def place(reply: str) -> str:
        new = reply.strip("\n").split("\n")
        if span and outline_of(path, dedent(reply)).definitions[1:] and len(new) > 2 * (end - start + 1):
            return merge_definitions(path, text, reply, {})
        new = [indent_of(code) + line for line in new] if indent_of(code) and not indent_of(new[0]) else new
        if len(new) < (end - start + 1) * 0.6 and not re.search(r"\b(?:[Rr]emove|[Dd]elete)\b", instruction):
            raise EditError("The reply leaves out lines that should stay.")
        return "\n".join([*lines[: start - 1], *new, *lines[end:]])

    # How a definition begins is seldom what changes, and it keeps a small model from wandering off.
    opening = f"\n{code.partition('(')[0]}(" if language_of(path) and "(" in code.partition("\n")[0] else ""
    replacing = re.search(r"\b[Rr]eplace `\w+` (?:with|by) `(\w+)`", instruction)
    if replacing and not language_of(path) and replacing[1] in code:
        opening = f"\n{code.partition(replacing[1])[0]}{replacing[1]}"  # or the model puts the old key back
    return Question(
        "rewrite" if span else "afresh",
        prompt_for(code, path, language, instruction, failure, ""),
        f"```{language}{opening}",
        (END_OF_FENCE,),
        len(code) // 2 + (120 if span else 500),
        place,
        lambda added: [place(opening + added)],
    )
