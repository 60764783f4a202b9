"""The strictest ruling on any part of a command stands for all of it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from residents.sandbox.guard.parsing import SimpleCommand, UnreadableError, simple_commands
from residents.sandbox.guard.rules import RULES
from residents.sandbox.guard.ruling import STRICTNESS, GuardScope, Ruling


@dataclass(frozen=True)
class Guard:
    """The user's rules are the first words of a command, each of which may hold `*`."""

    reach: GuardScope
    allowed: Sequence[str] = ()  # commands that run without the question that a rule would ask
    denied: Sequence[str] = ()

    def rule_on(self, command: str) -> Ruling:
        if "\0" in command:
            return Ruling("deny", "It holds a NUL.")
        try:
            rulings = [ruling for simple in simple_commands(command) for ruling in self._on(simple)]
        except UnreadableError:
            reason = "It cannot be read as a shell command. Simplify it, or check its quotes."
            rulings = [Ruling("ask", reason, is_contained=not self.denied and not self.reach.has_network)]
        if self.reach.is_typed and self.reach.is_walled:
            rulings = [ruling for ruling in rulings if not ruling.is_contained]
        otherwise = "You gave it the machine, and no rule objects." if self.reach.is_machine else "No rule objects."
        return max(rulings, key=lambda ruling: STRICTNESS.index(ruling.decision), default=Ruling("allow", otherwise))

    def _on(self, simple: SimpleCommand) -> Iterator[Ruling]:
        if rule := _matching(self.denied, simple):
            yield Ruling("deny", f"deny_command has `{rule}`.")
        allowing = _matching(self.allowed, simple)
        for ruling in (ruling for objections in RULES for ruling in objections(simple, self.reach)):
            is_answered = allowing and ruling.decision == "ask"
            yield Ruling("allow", f"allow_command has `{allowing}`.") if is_answered else ruling


def rule_on_operation(
    address: str, name: str, allowed: Sequence[str], denied: Sequence[str], *, may_write: bool
) -> Ruling:
    """The user's rules see a tool's call as the command `tool:NAME OPERATION`."""

    def matching(rules: Sequence[str]) -> str:
        worded = ((rule, shlex.split(rule)) for rule in rules)
        return next((rule for rule, words in worded if all(map(fnmatchcase, (address, name, ""), words))), "")

    if rule := matching(denied):
        return Ruling("deny", f"deny_command has `{rule}`.")
    if not may_write:
        return Ruling("allow", "It only reads.")
    rule = matching(allowed)
    return Ruling("allow", f"allow_command has `{rule}`.") if rule else Ruling("ask", "It may write.")


def _matching(rules: Sequence[str], simple: SimpleCommand) -> str:
    def matches(rule: str) -> bool:
        program, *wanted = shlex.split(rule)
        if not simple.words or not (fnmatchcase(simple.program, program) or program == simple.words[0]):
            return False
        ways = (list(simple.words[1:]), simple.operands)
        return any(len(words) >= len(wanted) and all(map(fnmatchcase, words, wanted)) for words in ways)

    return next(filter(matches, rules), "")
