"""Renames that a program can make, so that a small model is not asked to."""

import re
import sys

from residents.domain.requests import code_names_in
from residents.domain.wording import mentions
from residents.families.file.strict.code.comments import TEXT, comment_mark
from residents.families.file.strict.mechanics.referents import Referent
from residents.syntax.outline import language_of, outline_of
from residents.syntax.symbols import last_part, owner_of
from residents.verify.retirements import uses_of

_RECEIVER = re.compile(r"((?:\w++(?:\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])*\.?)+?)(?:\??\.|::|->)\s*\Z")
_LOOK_BACK = 200


def with_definition_renamed(text: str, referent: Referent, new: str) -> str:
    """Namesakes, local variables and the contents of strings stay. So does a file where the new name is taken."""
    path, old = referent.path, last_part(referent.name)
    word = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)")
    if not language_of(path):
        return word.sub(lambda match: new if _reads_as_code(text, match) else old, text)
    block = "" if comment_mark(path) == "#" else r"|/\*[\s\S]*?\*/"
    prose = list(re.finditer(rf"{TEXT}|{comment_mark(path)}.*{block}", text))
    used, changed = set(uses_of(path, text, old)), list[int]()

    def renamed(match: re.Match[str]) -> str:
        line = text.count("\n", 0, match.start()) + 1
        within = next((one for one in prose if one.start() <= match.start() < one.end()), None)
        if within and not _is_interpolated(text, within, match):
            return new if _names_it(text, within, match, referent) else old
        is_meant = _is_meant(text, match, line, referent, is_use=line in used)
        changed.extend([line] if is_meant and text[match.start() - 1] != "." else [])
        return new if is_meant else old

    result = word.sub(renamed, text)
    return text if not owner_of(referent.name) and _is_taken(path, text, changed, new) else result


def with_module_renamed(path: str, text: str, old: str, new: str) -> str:
    (package, _, stem), (new_package, _, new_stem) = old.rpartition("."), new.rpartition(".")
    if not path.endswith(".py"):
        return re.sub(rf"(?<!\w){re.escape(old)}(?!\w)", lambda _: new, text)
    own = rf"(?:{re.escape(package)}|\.)" if package else r"\."
    taken = re.compile(rf"^(\s*from {own} import (?:\w+, )*){stem}\b", re.MULTILINE)
    if package == new_package:
        if taken.search(text):
            text = re.sub(rf"(?<![\w.]){stem}(?=\.\w)", new_stem, taken.sub(rf"\g<1>{new_stem}", text))
        text = re.sub(rf"(?<=from \.){stem}\b", new_stem, text)
    is_used = "." in old or re.search(rf"^\s*(?:from|import) {old}\b", text, re.MULTILINE)
    dotted = (
        rf"(?<![\w.]){re.escape(old)}(?!\w)"
        if package
        else rf"(?<=^import ){old}\b|(?<=from ){old}\b|(?<![\w./]){old}(?=\.(?!py\b)\w)"
    )
    return re.sub(dotted, lambda _: new, text, flags=re.MULTILINE) if is_used else text


def with_key_renamed(path: str, text: str, old: str, new: str) -> str:
    """For a name that nothing defines: a key, or an attribute. That of `db.host` is renamed only under `db`."""
    section, key, lines = last_part(owner_of(old)), re.escape(last_part(old)), text.split("\n")
    pattern = rf"""(?<=["']){key}(?=["'])|(?<=\.){key}(?![\w(])"""
    pattern += "" if language_of(path) else rf"|(?<![\w-]){key}(?=\s*[=:\]])"
    heading = ""
    for at, line in enumerate(lines):
        heading = line if re.match(r"""\s*(?:\[|class |["']?[\w-]+["']?:\s*\{?\s*$)""", line) else heading
        if not section or mentions(f"{heading} {line}", section) or not mentions(text, section):
            is_foreign = any(name in sys.stdlib_module_names for name in re.findall(rf"(?<![\w.])(\w+)\.{key}\b", line))
            lines[at] = line if is_foreign else re.sub(pattern, lambda _: new, line)
    return "\n".join(lines)


def _is_meant(text: str, match: re.Match[str], line: int, referent: Referent, *, is_use: bool) -> bool:
    before, outline = text[max(match.start() - _LOOK_BACK, 0) : match.start()], outline_of(referent.path, text)
    receiver = _RECEIVER.search(before.rpartition("\n")[2]) if before.endswith((".", "::", "->")) else None
    is_keyword = re.match(r"=[^=]", text[match.end() :]) is not None and before.rstrip().endswith(("(", ","))
    defined = next((one for one in outline.find(match[0]) if one.header == line), None)
    if not (owner := last_part(owner_of(referent.name))):
        if receiver:
            return referent.is_meant_by(f"{receiver[1]}.{match[0]}") or receiver[1].endswith("exports")
        is_visible = referent.path == referent.home or referent.is_meant_by(match[0])
        imports = (one for one in outline.imports if one.start <= line <= one.end)
        aliases = [each.alias for one in imports for each in one.names if each.name == match[0]]
        is_own = not before.endswith(".") and not is_keyword and not (defined and "." in defined.name)
        return is_own and (
            any(map(referent.is_meant_by, aliases)) or (is_visible and (is_use or not referent.path.endswith(".py")))
        )
    if receiver or before.endswith("."):
        return referent.is_member_of(receiver[1] if receiver else "", text, line)
    if is_keyword:
        return re.search(rf"\b{re.escape(owner)}\((?:[^()]|\([^()]*\))*\Z", before) is not None
    around = defined or outline.at(line)
    needs_self = language_of(referent.path) in ("python", "javascript", "typescript")
    is_decorator = before.endswith("@")
    return bool(around and (defined or is_decorator or not needs_self) and referent.is_of_its_class(around.name))


def _names_it(text: str, within: re.Match[str], match: re.Match[str], referent: Referent) -> bool:
    """In a comment, a docstring, `__all__`, an annotation, or a dotted path such as a mock's target."""
    lead = text[: within.start()].rpartition("\n")[2]
    if within[0][0] not in "\"'`" or (within[0].startswith(('"""', "'''")) and not lead.strip()):
        return _reads_as_code(text, match) and len(referent.index.symbols(match[0])) == 1
    holder = last_part(owner_of(referent.name)) or referent.home.rpartition("/")[2].partition(".")[0]
    if re.fullmatch(
        rf"(?:[\w.]+\.)?(?:{re.escape(holder)}|{referent.path.rpartition('/')[2].partition('.')[0]})[.:]{match[0]}",
        within[0][1:-1],
    ):
        return True
    around = outline_of(referent.path, text).at(text.count("\n", 0, match.start()) + 1)
    is_type = match[0][0].isupper() and not match[0].isupper() and re.search(r"(?:->|\w:|\w\[)\s*$", lead) is not None
    is_listed = "__all__" in lead or (around is not None and around.name == "__all__")
    return within[0][1:-1] == referent.name and (is_listed or is_type)


def _reads_as_code(text: str, match: re.Match[str]) -> bool:
    return (
        bool(code_names_in(match[0]))
        or text[match.start() - 1 : match.start()] in ("`", ".", ":")
        or text[match.end() :][:1] == "("
    )


def _is_interpolated(text: str, within: re.Match[str], match: re.Match[str]) -> bool:
    is_template = within[0][0] == "`" or re.search(
        r"\b[rR]?[fF][rR]?\Z", text[max(within.start() - 3, 0) : within.start()]
    )
    opened = text[within.start() : match.start()].replace("{{", "")
    return bool(is_template) and opened.count("{") > opened.count("}") and text[match.start() - 1] not in "\"'"


def _is_taken(path: str, text: str, lines: list[int], new: str) -> bool:
    outline, code = outline_of(path, text), text.split("\n")
    around = {one for line in lines if (one := outline.at(line)) and one.kind == "function"}
    binds = re.compile(rf"^\s*(?:(?:const|let|var|for) )?{re.escape(new)}\s*(?:=[^=]|in )")
    return any(binds.search(line) for one in around for line in code[one.body - 1 : one.end])
