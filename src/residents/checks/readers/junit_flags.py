"""PHPUnit and Bun, which write JUnit XML when a flag asks for it. `junit.py` reads that."""

import re
import shlex

from residents.checks.job import CheckJob, ReaderOutput
from residents.checks.shims import shim
from residents.sandbox.command import Completed


def prepare(job: CheckJob) -> None:
    (reports := job.folder / "reports").mkdir(exist_ok=True)
    folder = shlex.quote(str(reports))
    if "junit" not in job.command:
        called = r"(?:^|&& |; |\bphp )(?:\S*/)?phpunit(?= |$)"
        job.script = re.sub(called, lambda found: f"{found[0]} --log-junit {folder}/phpunit.xml", job.script)
        shim(job, "bun", f'[ "$1" != test ] || set -- "$@" --reporter=junit --reporter-outfile={folder}/bun-$$.xml')


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    return ReaderOutput()
