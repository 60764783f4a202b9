"""Whether a revision of a resident's instructions helps on questions that it has not seen.

python -m benchmarks.library.revision --out DIR

Needs mcp-server-time on PATH. That server wants the name of a time zone, and people name a city. The first questions
of revision_questions.jsonl are asked to gather real failures. From those come two revisions: `lesson`, which the
runs propose by themselves, and `written`, by a capable model. Each is validated, and then has the other questions.
"""

import asyncio
import re
from argparse import Namespace
from collections import Counter
from datetime import datetime
from zoneinfo import ZoneInfo

from benchmarks.library.running import HERE, Lines, added, model_flags, outcome_of, parser_for, project_in, share
from residents.app.library import validate_revision
from residents.app.request import new_request
from residents.app.run.context import open_context
from residents.app.run.stages import StageBuilder
from residents.app.settings import Settings
from residents.bench.stats import paired_difference
from residents.families.coaching import revision_for
from residents.families.specialist import Question
from residents.library.revisions import Revisions

# Model-written through the relay, from the same failures.
WRITTEN = (
    "Timezone arguments must be real IANA time zone names. Most cities have no zone of their own, so never build a "
    "name from the city asked about: use the existing IANA zone that the place lies in (for example, Boston is in "
    "America/New_York)."
)


def lesson_from(revisions: Revisions) -> str:
    cases = [case for case in revisions.cases if case.stumbles]
    [(kind, _)] = Counter(error.lapse for case in cases for error in case.stumbles).most_common(1)
    return revision_for(revisions.entry, kind, cases).instructions


def is_right(answer: str, zone: str) -> bool:
    """Any zone with the same time will do."""
    return re.findall(r"T\d\d:\d\d:\d\d([-+]\d\d:\d\d)", answer) == [datetime.now(ZoneInfo(zone)).isoformat()[-6:]]


async def measure(given: Namespace) -> None:
    flags, project = model_flags(given), project_in(given.out, "empty")
    address, lines = await added(project, "mcp-server-time", "mcp", "time"), Lines(given.out / "revision.jsonl")
    questions, revisions = (
        Lines(HERE / "revision_questions.jsonl"),
        Revisions(project.library, project.library.find("time")),
    )
    if not lines.rows:
        for row in questions.where(set="seen"):
            await outcome_of(project, "ask", row["question"], [address], flags)
        lines.add(arm="none", instructions="", failures=sum(bool(case.stumbles) for case in revisions.cases))
    for arm, text in {"lesson": lesson_from(revisions), "written": WRITTEN}.items():
        if not lines.has(arm=arm):
            trial = await validate_revision(project, revisions, text, Settings(**flags))
            lines.add(arm=arm, instructions=text, fixed=len(trial.fixed), objection=trial.objection)
    request = new_request(project, "ask", "revision", (), flags)
    async with open_context(project, request, project.log(request.run)) as context:
        registry = StageBuilder(project, request).registry(context)
        for arm, text in [(row["arm"], row["instructions"]) for row in lines.rows if "instructions" in row]:
            for row in (row for row in questions.where(set="unseen") if not lines.has(arm=arm, id=row["id"])):
                answer = await registry.ask(revisions.entry, Question(row["question"], text))
                lines.add(arm=arm, id=row["id"], right=is_right(answer.text, row["zone"]), errors=len(answer.stumbles))
    report(lines)


def report(lines: Lines) -> None:
    before = {row["id"]: row["right"] for row in lines.where(arm="none") if "id" in row}
    print(f"none: {share(list(before.values()))}")
    for arm in ("lesson", "written"):
        after = {row["id"]: row["right"] for row in lines.where(arm=arm) if "id" in row}
        pairs = Counter((after[key], before[key]) for key in after)
        gain = paired_difference(pairs[True, True], pairs[True, False], pairs[False, True], pairs[False, False])
        print(f"{arm}: {share(list(after.values()))}, a gain of {gain.value:.0%} ({gain.low:.0%} to {gain.high:.0%})")


if __name__ == "__main__":
    asyncio.run(measure(parser_for(__doc__).parse_args()))
