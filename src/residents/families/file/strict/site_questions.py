"""Questions about what is no function: a class, a variable, a run of lines, or something that does not exist yet."""

from textwrap import dedent, indent

from residents.families.editing.merge import merge_definitions
from residents.families.editing.replace import indent_of
from residents.families.file.strict.comments import with_old_decoration
from residents.families.file.strict.function import code_of, definition_of
from residents.families.file.strict.questions import END_OF_FENCE, CodeQuestion, prompt_for
from residents.families.file.strict.sites import EditSite
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part, owner_of

_NEW_CODE_TOKENS = 500
_NEXT_STATEMENT = ("\n\n\n", "\n#", "\ndef ", "\nclass ", "\nprint(", "\nif __")


def question_about(
    path: str, text: str, site: EditSite, instruction: str, failure: str, background: str = ""
) -> CodeQuestion:
    definition = definition_of(path, text, site.name)
    span = (definition.start, definition.end) if definition else site.lines
    code = "\n".join(text.split("\n")[span[0] - 1 : span[1]]) if span else ""
    language = language_of(path) or path.rpartition(".")[2]
    is_python = bool(site.name) and language == "python"
    name = last_part(site.name) or (path if span or not text.strip() else "the new definition")
    prompt = prompt_for(dedent(code) if is_python else code, name, language, instruction, failure, background)
    if is_python:
        return _about_definition(path, text, site.name, prompt)
    return _about_lines(path, text, span, prompt, language) if span else _about_new_code(path, text, prompt, language)


def _about_definition(path: str, text: str, name: str, prompt: str) -> CodeQuestion:
    """A Python class or variable, or a definition that does not exist yet, whose kind shows in its name's case."""
    code, short = dedent(code_of(path, text, name)), last_part(name)
    opening = f"{short} =" if short.isupper() else f"class {short}" if short[0].isupper() else f"def {short}("
    opening = code[: code.index(short) + len(short)] if code else opening

    def place(reply: str) -> str:
        reply = with_old_decoration(path, code, reply) if code and "import " not in reply else reply
        return _merged(path, text, f"class {owner_of(name)}:\n{indent(reply, '    ')}" if owner_of(name) else reply)

    return CodeQuestion(
        "rewrite" if code else "afresh",
        prompt,
        f"```python\n{opening}",
        (END_OF_FENCE, *_NEXT_STATEMENT),
        len(code) // 2 + 250,
        place,
        lambda added: [place(opening + added + "\n")],
        banned=(" #",) if short[0].isupper() else (" #", ' """'),
    )


def _about_new_code(path: str, text: str, prompt: str, language: str) -> CodeQuestion:
    def place(reply: str) -> str:
        return _merged(path, text, reply)

    fence = f"```{language}"
    return CodeQuestion("afresh", prompt, fence, (END_OF_FENCE,), _NEW_CODE_TOKENS, place, lambda added: [place(added)])


def _about_lines(path: str, text: str, span: tuple[int, int], prompt: str, language: str) -> CodeQuestion:
    lines, (start, end) = text.split("\n"), span
    code = "\n".join(lines[start - 1 : end])

    def place(reply: str) -> str:
        new = reply.strip("\n").split("\n")
        if outline_of(path, dedent(reply)).definitions[1:] and len(new) > 2 * (end - start + 1):
            return merge_definitions(path, text, reply)
        new = [indent_of(code) + line for line in new] if indent_of(code) and not indent_of(new[0]) else new
        return "\n".join([*lines[: start - 1], *new, *lines[end:]])

    # How a definition begins is seldom what changes, and it keeps a small model from wandering off.
    opening = f"\n{code.partition('(')[0]}(" if language_of(path) and "(" in lines[start - 1] else ""
    return CodeQuestion(
        "rewrite",
        prompt,
        f"```{language}{opening}",
        (END_OF_FENCE,),
        len(code) // 2 + 120,
        place,
        lambda added: [place(opening + added)],
    )


def _merged(path: str, text: str, code: str) -> str:
    return merge_definitions(path, text, code) if text.strip() else code.strip("\n") + "\n"
