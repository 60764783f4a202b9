"""The facts that hold as a run begins, each for the residents that it concerns."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import get_args

from residents.library.memory.facts import Fact, Kind

_BUDGET = 600  # characters of one prompt


@dataclass(frozen=True)
class Recall:
    facts: Sequence[Fact] = ()  # oldest first

    @property
    def checks(self) -> tuple[str, ...]:
        """Those of the latest run that had any."""
        known = [fact for fact in self.facts if fact.kind == "check"]
        return tuple(fact.text for fact in known if fact.run == known[-1].run)

    def partners_of(self, path: str) -> list[str]:
        together = (fact.paths for fact in reversed(self.facts) if fact.kind == "together" and path in fact.paths)
        return list(dict.fromkeys(other for paths in together for other in paths if other != path))

    def about(self, paths: Collection[str], *, is_planning: bool = False) -> str:
        """Whole facts, the newest first, as far as the budget goes. A note that names no file is for all."""
        lines: list[str] = []
        for fact in (fact for kind in get_args(Kind) for fact in reversed(self.facts) if fact.kind == kind):
            is_concerned = not fact.anchors or any(path in paths for path in fact.paths)
            where = f"{', '.join(fact.paths)}: " if fact.kind == "note" and fact.anchors and len(paths) > 1 else ""
            line = f"- {where}{fact.text}"
            is_wanted = fact.kind != "check" and not (is_planning and fact.kind == "invariant")
            if is_concerned and is_wanted and len("\n".join([*lines, line])) <= _BUDGET:
                lines.append(line)
        return "\n".join(lines)
