"""The errors of gcc and clang, which print the same form."""

import re

from residents.checks.diagnostics import Diagnostic, compiler_errors, own_output
from residents.checks.job import CheckJob, ReaderOutput
from residents.sandbox.command import Completed

_ERROR = re.compile(
    r"^(?P<path>[^\s:][^:\n]*\.(?:[ch](?:pp|xx|\+\+)?|cc|hh|inl|ipp|tcc|mm?)):(?P<line>\d+):(?:\d+:)?"
    r" (?:fatal )?error: (?P<message>.*?)(?: \[(?P<code>-[Wf][^\]\n]+)\])?$",
    re.MULTILINE,
)
_QUOTES = str.maketrans("\u2018\u2019", "''")  # they depend on the locale


def prepare(job: CheckJob) -> None:
    """The compilers need nothing."""


def read(job: CheckJob, done: Completed) -> ReaderOutput:
    found = (
        Diagnostic(m["path"], int(m["line"]), m["code"] or "", m["message"].translate(_QUOTES))
        for m in _ERROR.finditer(own_output(done))
    )
    return compiler_errors("cc", dict.fromkeys(found), job, done)  # a header's error comes once for each includer
