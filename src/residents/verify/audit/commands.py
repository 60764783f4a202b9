"""What the check commands run."""

import posixpath
import re
from collections.abc import Callable, Sequence

from residents.checks.declarations import json_table

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_RUN = re.compile(
    r"(?:\b(?:(?:ba|z|da)?sh|python[\d.]*|node|ruby|perl|php|source|tsx|uv run)\s+(?:-[a-ln-zA-Z]+\s+)*"
    r"|(?:^|[;&|(])\s*@?(?=[\w.]+/))[\"']?([\w./-]+)",
    re.MULTILINE,
)
_JUDGE_NAME = re.compile(
    r"(?:^|[_.-])(?:(?:run)?(?:check|test)s?|verify|judge|grade|lint|ci|smoke|selftest|acceptance)(?:[_.-]|$)"
)
_TARGET = re.compile(r"^([^\s:=#][^:=#\n]*?)\s*::?(?!=)([^\n]*)((?:\n(?:\t.*|#.*|))*)", re.MULTILINE)


def expand_commands(commands: Sequence[str], read: Callable[[str], str]) -> str:
    """The commands, and those of the make targets, package scripts and shell scripts that they start."""
    found = list(commands)
    for text in found:
        started = [read(path) for path in run_scripts(text) if path.endswith((".sh", ".bash")) or "." not in path[1:]]
        if re.search(r"\bmake\b|\$\(MAKE\)", text):
            started += [recipe for name in MAKEFILES for recipe in _recipes(read(name), text)]
        if re.search(r"\b(npm|yarn|pnpm|bun)\b", text):
            scripts = json_table(read("package.json"), "scripts")
            started += [str(line) for name, line in scripts.items() if runs_script(text, name)]
        if re.search(r"\btox\b", text):
            started += re.findall(r"^commands\s*=(.*(?:\n[ \t]+.*)*)", read("tox.ini"), re.MULTILINE)
        found += [command for command in dict.fromkeys(started) if command not in found]
    return "\n".join(found)


def run_scripts(commands: str) -> set[str]:
    return {posixpath.normpath(path) for path in _RUN.findall(commands)}


def judge_scripts(commands: str) -> set[str]:
    """The scripts that are run to pass judgement (`sh check.sh`), unlike the program under test (`python app.py`)."""
    return {path for path in run_scripts(commands) if any(map(is_judging_name, path.split("/")))}


def is_judging_name(name: str) -> bool:
    return bool(_JUDGE_NAME.search(name.lower()))


def runs_script(commands: str, name: str) -> bool:
    """A package manager is told to run this script of package.json, or the one that it comes before or after."""
    plain = re.sub(r"^(pre|post)", "", name)
    names = f"{re.escape(name)}|{re.escape(plain)}"
    return bool(re.search(rf"\b(?:npm|yarn|pnpm|bun)\b[^;&|\n]*\s(?:{names})(?![\w:-])", commands))


def make_rules(makefile: str) -> dict[str, tuple[list[str], list[str]]]:
    """Each target's prerequisites and recipe, with plain variables filled in. Of two recipes the last stands."""
    text = makefile.replace("\\\n", " ")
    values: dict[str, str] = dict(re.findall(r"^(\w+)\s*[:?]?=[ \t]*(.*)", text, re.MULTILINE))
    text = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], found[0]), text)
    rules: dict[str, tuple[list[str], list[str]]] = {}
    for found in _TARGET.finditer(text):
        needs, _, inline = found[2].partition("#")[0].partition(";")
        lines = [line.strip().lstrip("@") for line in [inline, *found[3].split("\n")]]
        recipe = [line for line in lines if line and not line.startswith("#")]
        for target in found[1].split():
            earlier = rules.get(target, ([], []))
            rules[target] = (earlier[0] + needs.split(), recipe or earlier[1])
    return rules


def reached_targets(makefile: str, commands: str) -> list[str]:
    rules = make_rules(makefile)
    asked = " ".join(re.findall(r"(?:\bmake\b|\$\(MAKE\))([^;&|\n]*)", commands)).split()
    found = [name for name in rules if name in asked] or [name for name in rules if not name.startswith(".")][:1]
    for name in found:
        found += [need for need in dict.fromkeys(rules[name][0]) if need in rules and need not in found]
    return found


def _recipes(makefile: str, commands: str) -> list[str]:
    rules = make_rules(makefile)
    return [line for target in reached_targets(makefile, commands) for line in rules[target][1]]
