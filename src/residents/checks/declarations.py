"""The dependencies that a manifest declares."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any, cast

_PYTHON_LIST = re.compile(r".*requirements[^/]*(?:/[^/]*)?\.(?:txt|in)|(?:.*/)?constraints[^/]*\.txt")
_PINNED = re.compile(r"""(?:^[ \t]+|["'])([A-Za-z][\w.-]*(?:\[[\w, -]*\])? *(?:[<>]=?|[=~!]=) *\d[^"'\n;#]*)""", re.M)
_NAME = re.compile(r"@?[\w./-]+")
_NODE_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "overrides", "resolutions")


def declared_in(path: str, text: str) -> frozenset[str]:
    """Each as its name and then its versions, such as `pydantic>=2`. Empty for a file that is no manifest."""
    name = posixpath.basename(path)
    if name == "package.json":
        return frozenset(
            f"{key} {value}" for table in _NODE_TABLES for key, value in package_section(text, table).items()
        )
    if name == "go.mod":
        return frozenset(re.findall(r"\S+/\S+ v\d\S*", text))
    if name in ("setup.py", "setup.cfg"):
        return frozenset(map(str.strip, _PINNED.findall(text)))
    if _PYTHON_LIST.fullmatch(path):
        return frozenset(
            line for line in map(str.strip, re.sub(r"(?m)(?:^| )#.*", "", text).split("\n")) if line[:1].isalpha()
        )
    try:
        return frozenset(_listed(tomllib.loads(text)) if name in ("pyproject.toml", "Cargo.toml", "Pipfile") else ())
    except tomllib.TOMLDecodeError:
        return frozenset()


def names_declared_in(path: str, text: str) -> set[str]:
    return set(map(name_of, declared_in(path, text)))


def name_of(entry: str) -> str:
    return "".join(_NAME.findall(entry)[:1]).lower()


def _listed(table: dict[str, Any]) -> Iterator[str]:
    for key, kind in [(key, cast(object, type(value))) for key, value in table.items()]:
        if key in ("optional-dependencies", "dependency-groups") and kind is dict:
            yield from (entry for group in table[key].values() for entry in group if isinstance(entry, str))
        elif kind is dict and (key.endswith("dependencies") or key in ("packages", "dev-packages")):
            yield from (f"{name} {versions}" for name, versions in table[key].items() if name not in ("python", "find"))
        elif kind is list and key.endswith("dependencies"):
            yield from map(str, table[key])
        elif kind is dict:
            yield from _listed(table[key])


def dependencies_in(package: str) -> set[str]:
    return {*package_section(package, "dependencies"), *package_section(package, "devDependencies")}


def package_section(package: str, name: str) -> dict[str, str]:
    return {key: str(value) for key, value in json_table(package, name).items()}


def json_table(text: str, key: str) -> dict[str, Any]:
    """The object under a top-level key. Empty if there is none, or the JSON is invalid."""
    try:
        table = json.loads(text)[key]
    except (ValueError, LookupError, TypeError):
        return {}
    return cast("dict[str, Any]", table) if isinstance(table, dict) else {}
