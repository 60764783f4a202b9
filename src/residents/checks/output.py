"""What can be told from any command's output."""

import re

from residents.checks.job import CheckJob
from residents.domain.evidence import Result, Status
from residents.domain.wording import first_line
from residents.sandbox.command import Completed

TAIL = 2000
MAX_FRAMES = 30

_FOLDER = re.compile(r"""(?:\bcd|\bmake -C|Entering directory)\s+(?:['"`]([^'"\n]+)['"]|([^\s;&|)]+))""")
_TELLING_LINES = (  # the last line of the first kind that occurs
    re.compile(r"^(?:E +)?[\w.]*(?:Error|Exception)\b: .*", re.MULTILINE),
    re.compile(r"^(?!make\b|npm ).*\b(?:error|fail|failed|fatal|panic|not found|not ok)\b.*", re.I | re.MULTILINE),
    re.compile(r"^(?!make\b|npm ).*\w.*", re.MULTILINE),
    re.compile(r"^.*\w.*", re.MULTILINE),
)


def exit_result(job: CheckJob, done: Completed) -> Result:
    result_id = f"$ {job.command}"
    if done.exit_code == 0:
        return Result(result_id, "exit", Status.PASSED)
    tail = _tail(job.sources.normalize(done.output[-4 * TAIL :]).strip())
    frames = job.sources.frames_in(done.output, folders_entered(job, done))[-MAX_FRAMES:]
    if done.exit_code is None:
        return Result(result_id, "exit", Status.NOT_RUN, message="stopped at the deadline", trace=tail, frames=frames)
    telling = next((lines[-1] for kind in _TELLING_LINES if (lines := kind.findall(tail))), "no output")
    message = f"exit status {done.exit_code}: {first_line(telling, 400)}"
    return Result(result_id, "exit", Status.FAILED, message=message, trace=tail, frames=frames)


def folders_entered(job: CheckJob, done: Completed) -> list[str]:
    """Where the paths in the output may start from."""
    matches = _FOLDER.findall(f"{job.command}\n{done.output}")
    return list(dict.fromkeys(quoted or bare for quoted, bare in matches))[:20]


def _tail(text: str) -> str:
    if len(text) <= TAIL:
        return text
    return "...\n" + (text[-TAIL:].partition("\n")[2] or text[-TAIL:])
