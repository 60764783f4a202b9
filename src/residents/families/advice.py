"""Reading what a model says for activation, diagnosis and review: tags, and also JSON and plain lists."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, cast

from residents.domain.errors import ResidentsError
from residents.domain.operation import Operation, parse_operations
from residents.domain.wording import first_line
from residents.families.editing.reply import parse_reply

_ASSIGN = re.compile(r"""<assign\s+(?:to|path|file)\s*=\s*["']([^"']+)["']\s*>(.*?)</assign>""", re.DOTALL)
_EDIT = re.compile(r"""<edit\s+(?:to|path|file)\s*=\s*["']([^"']+)["']\s*>(.*?)</edit>""", re.DOTALL)
_LISTED = re.compile(r"^[ \t]*(?:[-*]|\d+[.)])?[ \t]*[`*]*([\w./-]+\.\w+)[`*]*[ \t]*(?::|-|\u2014)[ \t]+(.+)$", re.M)
_PATH_KEYS = ("path", "file", "address", "to", "resident")
_OBJECTIVE_KEYS = ("objective", "guidance", "task", "instruction")
_TAG = re.compile(r"<(?:assign|edit|everywhere|do|require|preserve|keep|ask|answer|kind)[\s>]")
_OTHER_TAG = re.compile(r"<(assign|answer|ask|require|everywhere)\b.*?</\1>", re.DOTALL)
_MOST_JSON_STARTS = 50


def assignments_in(reply: str) -> dict[str, str]:
    """The objective for each file that the reply names. An edit for a file is added to its objective."""
    if not (edits := edits_in(reply)) and not is_tagged(reply):
        return {
            name.strip(): objective.strip() for name, objective in list(_from_json(reply)) or _LISTED.findall(reply)
        }
    objectives = assigned_in(without_edits(reply))
    return {name: f"{objectives.get(name, '')}\n{edits.get(name, '')}".strip() for name in objectives | edits}


def edits_in(reply: str) -> dict[str, str]:
    """The edits for each file: those in <edit> tags, and the patches outside any tag."""
    found = [(name.strip(), edit.strip()) for name, edit in _EDIT.findall(reply)]
    with suppress(ResidentsError):
        patches = parse_reply(_OTHER_TAG.sub("", without_edits(reply))).patches
        found += [(patch.path, str(patch).strip()) for patch in patches if patch.path]
    return {name: "\n".join(edit for other, edit in found if other == name) for name, _ in found}


def without_edits(reply: str) -> str:
    """The code in an edit may look like tags, so it is removed before other tags are read."""
    return _EDIT.sub("", reply)


def is_tagged(reply: str) -> bool:
    return _TAG.search(reply) is not None


def operations_in(lines: Iterable[str]) -> tuple[Operation, ...]:
    """Parses the contents of <do> tags."""
    operations: list[Operation] = []
    for text in lines:
        if not (parsed := parse_operations(text)):
            raise ResidentsError(f"`{first_line(text)}` is no operation.", "Write it in one of the given forms.")
        operations += parsed
    return tuple(operations)


def assigned_in(reply: str) -> dict[str, str]:
    """Reads only <assign> tags, for a reply whose plain words may mean that nothing is to be done."""
    return {name.strip(): objective.strip() for name, objective in _ASSIGN.findall(reply)}


def tagged(reply: str, tag: str) -> list[str]:
    return [text.strip() for text in re.findall(rf"<{tag}>(.*?)</{tag}>", reply, re.DOTALL)]


def _from_json(reply: str) -> Iterator[tuple[str, str]]:
    for start in list(re.finditer(r"[\[{]", reply))[:_MOST_JSON_STARTS]:
        try:
            pairs = list(_pairs(json.JSONDecoder().raw_decode(reply, start.start())[0]))
        except (ValueError, RecursionError):
            continue
        if pairs:
            yield from pairs
            return


def _pairs(value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        fields = cast("dict[str, Any]", value)
        path = next((fields[key] for key in _PATH_KEYS if isinstance(fields.get(key), str)), None)
        if path:
            yield path, next((str(fields[key]) for key in _OBJECTIVE_KEYS if key in fields), "")
            return
        value = list(fields.values())
    if isinstance(value, list):
        for item in cast("list[Any]", value):
            yield from _pairs(item)
