"""What memory saves on a second, related task: that task is run once without it and once with it.

python -m benchmarks.library.memory --out DIR [--step first|without|with]

In each project, adding a member to a list also needs a line in a file that no import leads to. That is the case that
memory is for, so the saving is no average over all tasks.
"""

import asyncio
import shutil
from argparse import Namespace
from dataclasses import dataclass

from benchmarks.library.running import Lines, model_flags, outcome_of, parser_for, project_in
from tests.support.projects import repository
from tests.support.scenario import UNITTEST, unit_tests

STEPS = ("first", "without", "with")
_NOUNS = ("basket", "coupon", "invoice", "parcel", "payment", "review", "stock", "supplier", "voucher")
_ASPECTS = ("audit", "cache", "forms", "limits", "mailer", "search", "totals", "views")


@dataclass(frozen=True)
class Pair:
    module: str
    name: str  # of its list
    noun: str
    members: tuple[str, str, str]  # the one that it has, and those that the two tasks add
    companion: tuple[str, str]  # its path and text
    rule: str  # holds for each `member`, where `text` is the companion's

    def files(self) -> dict[str, str]:
        filler = {f"app/{n}/{a}.py": f"def {a}_of_{n}({n}):\n    return list({n})\n" for n in _NOUNS for a in _ASPECTS}
        check = (
            f'text = open("{self.companion[0]}").read()\n        for member in {self.name}:\n            {self.rule}'
        )
        return {
            **filler,
            f"app/{self.module}.py": f'{self.name} = ["{self.members[0]}"]\n',
            self.companion[0]: self.companion[1],
            "test_release.py": unit_tests(self._import, ready=check),
        }

    def task(self, number: int) -> tuple[str, dict[str, str]]:
        member = self.members[number]
        test = unit_tests(self._import, **{member: f'self.assertIn("{member}", {self.name})'})
        return f"Add the {self.noun} {member}, so that test_{member} passes.", {f"test_{member}.py": test}

    @property
    def _import(self) -> str:
        return f"from app.{self.module} import {self.name}"


PAIRS = (
    Pair(
        "lifecycle",
        "STATES",
        "order state",
        ("open", "held", "lost"),
        ("db/tables.sql", "create table sales (\n  phase text check (phase in ('open'))\n);\n"),
        "self.assertIn(f\"'{member}'\", text)",
    ),
    Pair(
        "access",
        "ROLES",
        "user role",
        ("admin", "auditor", "clerk"),
        ("deploy/directory.ini", "[groups]\nadmin = cn=admin\n"),
        'self.assertIn(f"{member} = cn={member}", text)',
    ),
    Pair(
        "dispatch",
        "CARRIERS",
        "carrier",
        ("post", "bike", "barge"),
        ("web/labels.json", '{\n  "via.post": "By post"\n}\n'),
        "self.assertIn(f'\"via.{member}\"', text)",
    ),
)


async def measure(given: Namespace) -> None:
    given.out.mkdir(parents=True, exist_ok=True)
    lines = Lines(given.out / "memory.jsonl")
    for step in given.step or STEPS:
        for pair in (pair for pair in PAIRS if not lines.has(project=pair.module, step=step)):
            text, test = pair.task(1 if step == "first" else 2)
            if step == "first":
                shutil.rmtree(given.out / pair.module, ignore_errors=True)
            # Committed, as days later: while the first change is not, that alone points at its files.
            repository(given.out / pair.module, {**(pair.files() if step == "first" else {}), **test})
            flags = {**model_flags(given), "check": UNITTEST, "memory": step != "without", "apply": step == "first"}
            result = await outcome_of(project_in(given.out, pair.module), "run", text, [], flags)
            cost = {"calls": result.usage.calls, "tokens": result.usage.input_tokens + result.usage.output_tokens}
            lines.add(project=pair.module, step=step, verified=result.outcome.is_verified, rounds=result.rounds, **cost)
    for step in (step for step in STEPS if lines.has(step=step)):
        sums = (
            f"{sum(row[key] for row in lines.where(step=step)):,} {key}"
            for key in ("verified", "rounds", "calls", "tokens")
        )
        print(f"{step}: {', '.join(sums)}")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--step", choices=STEPS, action="append")
    asyncio.run(measure(parser.parse_args()))
