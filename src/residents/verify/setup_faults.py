"""Failures on a draft that no further edit can fix."""

import re

from residents.checks.faults import is_declared, sandbox_hint
from residents.domain.evidence import Result
from residents.domain.verdict import Verdict
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_NO_PACKAGE = re.compile(r"No module named '(\w+)'|Cannot find (?:module|package) '([\w@][\w./-]*)'")


def setup_faults(verdict: Verdict, tree: Tree, draft: Draft) -> dict[str, str]:
    """The id of each such problem, with its remedy."""

    def remedy(problem: Result) -> str:
        if (missing := _NO_PACKAGE.search(problem.message)) and is_declared(missing[1] or missing[2], tree, draft):
            return f"The project declares {missing[1] or missing[2]}, which is not installed. Install it, and resume."
        # What passed in the sandbox before is the edit's doing, even if it now meets the sandbox's wall.
        return "" if problem in verdict.regressions else sandbox_hint(problem)

    return {problem.id: found for problem in verdict.problems if (found := remedy(problem))}
