"""Showing a file within a budget: whole, or as an outline and the regions that matter."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from residents.domain.paths import is_history
from residents.domain.wording import counted, mentions
from residents.families.prompting import fenced
from residents.syntax.outline import Definition, language_of, lines_of, outline_of

Span = tuple[int, int]

_AROUND = 8
_LONGEST_LINE = 600
_MOST_MATCHES = 8
_FEW_IMPORTS, _LATEST_ENTRIES = 700, 1_200  # characters


def show_file(path: str, text: str, room: int, focus: Sequence[str], lines: Sequence[int], words: str) -> str:
    if is_history(path) and not lines and len(text) > _LATEST_ENTRIES:
        latest = show_regions(path, text, [(1, text.count("\n"))], min(room, _LATEST_ENTRIES))
        return f"It has {counted(text.count(chr(10)), 'line')}, and begins so.\n{latest}"
    if len(text) <= room:
        return fenced(text, language_of(path))
    outline = outline_of(path, text)
    spans = [span for name in focus for found in outline.find(name)[:2] for span in spans_of(found, text, room // 2)]
    for line in lines:  # each is shown at least with its neighbours
        spans = [(line - 2, line + 2), *spans, around(path, text, line), (line - _AROUND, line + _AROUND)]
    spans += [around(path, text, line) for line in matching_lines(text, words)[: 0 if lines else 2 if spans else None]]
    listing = show_outline(outline.definitions, room // 4, focus)
    regions = show_regions(path, text, with_imports(path, text, spans or [(1, _AROUND)]), room - len(listing))
    parts = [f"It has {counted(text.count(chr(10)), 'line')}, and only some are shown.", listing, regions]
    return "\n".join(filter(None, parts))


def spans_of(definition: Definition, text: str, room: int) -> list[Span]:
    """All of it if it fits. Else how it begins, and of a function the body without the docstring."""
    if len(lines_of(text, definition)) <= room:
        return [(definition.start, definition.end)]
    opening = definition.start, min(definition.header + 4, definition.end)
    return [opening] if definition.kind == "class" else [(definition.body, definition.end), opening]


def with_imports(path: str, text: str, spans: Sequence[Span]) -> list[Span]:
    """Adds the imports after the first span. Of many, only those that the spans use and the last are added."""
    lines = text.split("\n")
    imports = [found for found in outline_of(path, text).imports if found.top_level and found.start]
    if imports and sum(len(line) for line in lines[imports[0].start - 1 : imports[-1].end]) <= _FEW_IMPORTS:
        wanted = [(imports[0].start, imports[-1].end)]
    else:
        code = "\n".join(line for start, end in spans for line in lines[max(start - 1, 0) : end])
        used = [found for found in imports if any(mentions(code, name.alias) for name in found.names if name.alias)]
        wanted = [(found.start, found.end) for found in (*used, *imports[-1:])]
    return [*spans[:1], *wanted, *spans[1:]] if spans else []


def show_outline(definitions: Sequence[Definition], room: int, focus: Sequence[str] = ()) -> str:
    """Signatures with their lines. Where not all fit, those in focus and at the top level go first."""
    kept: dict[Definition, str] = {}
    for definition in sorted(
        definitions,
        key=lambda definition: (definition.name not in focus, definition.kind == "variable", "." in definition.name),
    ):
        entry = f"{definition.start}: {'  ' * definition.name.count('.')}{definition.signature[:200]}"
        if (room := room - len(entry) - 1) < 0:
            break
        kept[definition] = entry
    more = [f"(and {len(definitions) - len(kept)} more)"] if len(kept) < len(definitions) else []
    return "\n".join([*(kept[definition] for definition in definitions if definition in kept), *more])


def show_regions(path: str, text: str, spans: Iterable[Span], room: int) -> str:
    """The spans, most wanted first, as far as they fit; then shown in the file's order."""
    lines = [_shortened(line) for line in text.removesuffix("\n").split("\n")]
    chosen: set[int] = set()
    for start, end in spans:
        fresh = [number for number in range(max(start, 1), min(end, len(lines)) + 1) if number not in chosen]
        if chosen and sum(len(lines[number - 1]) + 1 for number in fresh) + 40 > room:
            continue
        room -= 40
        for number in fresh:
            if (room := room - len(lines[number - 1]) - 1) < 0:
                break
            chosen.add(number)
    chosen |= {number for last in chosen if last + 3 in chosen or last + 2 in chosen for number in (last + 1, last + 2)}
    starts = sorted(number for number in chosen if number - 1 not in chosen)
    ends = sorted(number for number in chosen if number + 1 not in chosen)
    return "\n".join(
        f"Lines {start}-{end}:\n{fenced(chr(10).join(lines[start - 1 : end]), language_of(path))}"
        for start, end in zip(starts, ends, strict=True)
    )


def around(path: str, text: str, line: int) -> Span:
    """The function that holds the line, if it is short enough to be worth showing; else its neighbours."""
    holder = outline_of(path, text).at(line)
    if holder and holder.kind != "class" and holder.end - holder.start < 120:
        return holder.start, holder.end
    return line - _AROUND, line + _AROUND


def matching_lines(text: str, words: str) -> list[int]:
    """The lines that share the rarest words with `words`, best first."""
    wanted = set(re.findall(r"\w{3,}", words.lower()))
    lines = enumerate(text.lower().split("\n"), 1)
    found = {number: hit for number, line in lines if (hit := wanted.intersection(re.findall(r"\w{3,}", line)))}
    frequency = Counter(word for hit in found.values() for word in hit)
    scores = {number: sum(len(word) / frequency[word] for word in hit) for number, hit in found.items()}
    return sorted(scores, key=lambda number: -scores[number])[:_MOST_MATCHES]


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [line cut]"
