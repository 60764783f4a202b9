"""What can be read from a task's words alone."""

import re

_NAME = r"[A-Za-z_][\w./-]*\w|[A-Za-z_]"
_KIND = (
    r"(?:(?:config\w*|settings?|class|dataclass|public|private) )?"
    r"(?:function|method|class|variable|constant|helper|module|file|field|attribute|property|key|setting|option"
    r"|parameter|argument)"
)
_QUOTED = rf"[`'\"]?({_NAME})(?:\([^()]*\))?[`'\"]?"
_RENAME = re.compile(
    rf"\b(rename|move)\s+(?:the\s+)?(?:{_KIND}\s+)?{_QUOTED}(?:\s+{_KIND})?(?:\s+\(?(?:in|of)\s+\S+)?"
    rf"\s+(?:to|as|into|->)\s+{_QUOTED}"
    r"(?=[ \t]*(?:$|[.,;:!(]|(?:and|but|in|so|for|with|everywhere|across|throughout|including|without|then"
    r"|from|instead|now|all|please)\b))",
    re.IGNORECASE | re.MULTILINE,
)
_MOVE = re.compile(
    rf"\b(?:move|extract)\s+(?:the\s+)?(?:{_KIND}s?\s+)?((?:`?\w++(?:\(\))?`?(?:,? and |, )?)+?)(?:\s+{_KIND}s?)?"
    r"(?:\s+(?:from|out of) \S+)?(?: and)?\s+(?:to|into)\s+(?:(?:an?|the|its own|new|module|file|called|named),?\s+)*"
    r"`?([\w./-]+\.\w+)`?",
    re.IGNORECASE,
)
_AND_ANOTHER = re.compile(r"(?<=[`\w]),?(?: and|,) (?=`[\w.]+` to `|\w+_\w+ to \w)")
_CALL_IT = re.compile(r"(`[\w.()]+`)([^`]*\b)(?:[Cc]all it|[Nn]ame it|[Cc]hange its name to) (`\w+(?:\(\))?`)")
_CALLED = re.compile(r"(`[\w.]+`) (?:should|must|is to) be (?:called|named|renamed to) (`\w+`)")
_DESCRIBES = re.compile(
    r"^(?!.*\b(?:should|must|also|needs?|has to|have to|please|want)\b)\S.*? (?:is|are|was|has|have|does|\w+s) "
)
_OPENS_AN_ORDER = re.compile(
    r"(?:Add|Make|Use|Set|Have|Let|Change|Give|Put|Write|Create|Fix|Return|Raise|Update|Then)\b"
)
_PRONOUN = re.compile(r"`([\w.]+)(?:\(\))?`[^`]*\b(?:[Rr]ename|[Mm]ove) it\b")
_REMOVAL = re.compile(
    rf"\b(?:remove|delete|drop)\s+(?:the\s+)?(?:(?:unused|old|deprecated|legacy|dead)\s+)*(?:{_KIND}\s+)?{_QUOTED}"
    rf"(?:\s+(?:{_KIND}|feature))?(?=[ \t]*(?:$|[.,;:]|(?:and|everywhere)\b|(?:from|in) `?[\w/-]+\.\w))",
    re.IGNORECASE | re.MULTILINE,
)
_FORBIDDEN = re.compile(r"\b(?:not|never|don't|dont|no need to)\s+(?:rename|move|remove|delete|drop)\b", re.IGNORECASE)
# All that a task may say besides, and still ask for nothing but its renames and removals.
_FILLER = """a about accordingly across adjust all along also an and any anymore are as be behavior behaviour both
break but by call called caller callers calls change changed changes code codebase consistently config configuration
dead definition do docs documentation don every everything everywhere existing file files fix for from function
green import imports in including is it its just keep leave longer make match method module must name needed new no
nobody not nothing now obsolete of old only or other pass passing place places please project reference references
remain repo repository s same should site sites so stay stays still suite sure t test tests that the their them then
there they this throughout to too unchanged unused update updated updating usage usages use used user users uses
using we well where wherever which whole with without work working works else readme"""
_MORE_FILLER = (
    "alias backward backwards compatibility deprecated gone modules package on around whatever whoever anything instead"
)
_QUESTION = re.compile(r"(?:what|where|which|why|how|when|who|does|do|is|are)\b[^?]*\?|explain\b.*", re.I | re.S)
_ASKS_FOR_CHANGE = re.compile(
    r"\b(?:(?:can|could|would|will) you|please|fix|mend"
    r"|(?:and|then) (?:add|make|change|update|write|repair|resolve|correct|solve|remove|patch|get|stop|restore)"
    r"|how about|what about|why not|in (?:an?|the|its) (?:docstring|comment|readme|docs))\b",
    re.IGNORECASE,
)
_INQUIRY = re.compile(
    r"\s*(?:find out|work out|diagnose|investigate|(?:(?:look|read|check)\b[^.]* and )?tell me)\b", re.I
)
_POLITE = re.compile(r"\A\s*(?:(?:can|could) you |please )+(?=explain|tell me|find out)", re.IGNORECASE)
_NO_EDITS = re.compile(
    r"\b(?:(?:do not|don't) (?:edit|change|modify|fix) (?:anything|any files?)|(?:change|edit) nothing|no edits?)"
    r"(?: yet)?\s*(?:[.;!]|$)",
    re.IGNORECASE,
)
_VAGUE_NAMES = {"something", "anything", "it", "that", "this", "them", "match"}
_CODE_LIKE = re.compile(r"`([\w.]+)[^`]*`|\b([A-Za-z_]\w*)\(|\b(\w*[A-Za-z0-9]_\w+|_\w+|[A-Za-z]+[a-z][A-Z]\w*)\b")
_PATH = re.compile(r"(?<![\w./:-])((?:[\w.-]+/)*[\w-][\w.-]*\.[A-Za-z]\w{0,5})(?![\w/(])")


def renames_in(text: str) -> dict[str, str]:
    """Old name to new. Only a file is renamed by "move": a definition that is moved keeps its name."""
    text = _spelled_out(text)
    found = [(verb.lower(), old, new) for verb, old, new in _RENAME.findall(text) if new.lower() not in _VAGUE_NAMES]
    return {old: new for verb, old, new in found if verb == "rename" or (paths_in(old) and paths_in(new))}


def moves_in(text: str) -> dict[str, str]:
    """Definitions, each with the file that it is to move to."""
    found = _MOVE.findall(_spelled_out(text))
    return {name: path for names, path in found for name in re.findall(r"\w+", names) if name != "and"}


def asks_nothing_but(text: str) -> bool:
    """Beside its renames, moves and removals it has only filler, and sentences that say how things are."""
    for sentence in (part for one in sentences_in(_spelled_out(text)) for part in re.split(r"[;:] ", one)):
        rest = _MOVE.sub("", _REMOVAL.sub("", _RENAME.sub("", sentence)))
        words = set(re.findall(r"\w+", re.sub(r"`[^`]*`", "", _PATH.sub(_unless_file, rest)).lower()))
        is_statement = rest == sentence and _DESCRIBES.match(rest) and not _OPENS_AN_ORDER.match(rest)
        if not words <= {*_FILLER.split(), *_MORE_FILLER.split()} and not is_statement:
            return False
    return True


def removals_in(text: str) -> list[str]:
    return _REMOVAL.findall(_FORBIDDEN.sub("", text))


def is_only_renaming_or_removal(text: str) -> bool:
    subjects = [*renames_in(text), *renames_in(text).values(), *removals_in(text)]
    if not subjects or len(renames_in(text)) != len(_RENAME.findall(_spelled_out(text))):
        return False
    rest = _PATH.sub(
        _unless_file, _REMOVAL.sub("", _RENAME.sub("", text if _FORBIDDEN.search(text) else _spelled_out(text)))
    )
    return set(re.findall(r"\w+", rest.lower())) <= {*_FILLER.split(), *map(str.lower, subjects)}


def is_question(text: str) -> bool:
    text = _POLITE.sub("", text)
    sentences = sentences_in(text)
    inquires = _QUESTION.fullmatch(text.strip()) or _INQUIRY.match(text)
    if _NO_EDITS.search(text):
        return bool(inquires) or any(_QUESTION.fullmatch(one) or _INQUIRY.match(one) for one in sentences)
    return bool(inquires) and not _ASKS_FOR_CHANGE.search(text)


def code_names_in(text: str) -> list[str]:
    """Words written as code: quoted, called, in snake_case or in CamelCase."""
    found = ("".join(groups).rpartition(".")[2] for groups in _CODE_LIKE.findall(_PATH.sub(_unless_file, text)))
    return list(dict.fromkeys(name for name in found if name))


def paths_in(text: str) -> list[str]:
    return list(dict.fromkeys(path for path in _PATH.findall(text) if _is_file_name(path)))


def sentences_in(text: str) -> list[str]:
    return [sentence.strip() for sentence in re.split(r"(?<=[.!?])\s+(?=[A-Z`a-z_])|\n+", text) if sentence.strip()]


def _spelled_out(text: str) -> str:
    """Each rename in the one form "rename a to b"."""
    text = re.sub(r"(?i)\bchange the name of\b", "rename", text)
    text = _CALLED.sub(r"Rename \1 to \2", _FORBIDDEN.sub("", text))
    text = _PRONOUN.sub(lambda match: f"{match[0][:-2]}`{match[1]}`", text)
    text = _CALL_IT.sub(lambda match: f"{match[1]}{match[2]}rename {match[1]} to {match[3]}", text)
    return re.sub(r"(?i)\brename\b.*?(?:\.\s|$)", lambda match: _AND_ANOTHER.sub(" and rename ", match[0]), text)


def _is_file_name(word: str) -> bool:
    known = r"py|pyi|ipynb|md|rst|txt|toml|cfg|ini|json|ya?ml|xml|html|css|sql|sh|[cm]?[jt]sx?|go|rs|java|[ch]|cpp|rb"
    return "/" in word or re.fullmatch(known, word.rpartition(".")[2]) is not None


def _unless_file(match: re.Match[str]) -> str:
    return "" if _is_file_name(match[0]) else match[0]
