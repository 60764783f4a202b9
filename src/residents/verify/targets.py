"""Which of the baseline's failures a task is about. Decided before any edit, and without a model."""

import re
from collections.abc import Sequence

from residents.domain.evidence import Evidence, Result
from residents.domain.paths import is_test
from residents.domain.requests import code_names_in, is_only_renaming_or_removal, paths_in, renames_in
from residents.domain.task import Task
from residents.domain.wording import mentions
from residents.index.index import Index
from residents.verify.sources import source_of_test
from residents.workspace.draft import Draft
from residents.workspace.tree import Tree

_CHECKS = r"(?:tests?|checks?|suite|build|ci|pytest)"
_ALL_FAILURES = re.compile(
    rf"\b(?:make|get|so|until)\s+(?!sure)(?:\w+\s+){{0,3}}{_CHECKS}\s+(?:to\s+)?(?:pass|green|succeed)"
    rf"|\b(?:fix|mend|repair)\s+(?:\w+\s+){{0,3}}(?:{_CHECKS}|failures?)\b|\b{_CHECKS}\s+(?:\w+\s+)?(?:fail|red|broken)"
    r"|\b(?:make|get)\s+(?:\w+\s+){1,3}(?:build|compile|link|import)\s+again|`make\b[^`]*` (?:fails|is broken)"
    r"|\b(?:no longer|does not|doesn't|won't|fails to) (?:build|compile|link)s?\b",
    re.IGNORECASE,
)
_DIAGNOSTICS = re.compile(
    r"\b(?:mypy|pyright|ruff|tsc|compil\w+|lint\w*|typing|type[ -](?:error|check)\w*)\b", re.IGNORECASE
)
_FAULT = re.compile(r"\b(?:bugs?|broken|crash\w*|wrong|incorrect\w*|errors?|regression|fails?)\b", re.IGNORECASE)
_ASIDE = re.compile(
    r"\b(?:make sure|don't|do not|without breaking|ignore|leave|keep)\b.*?(?:\.\s|;|\n|$)", re.IGNORECASE
)
_ABOUT_WORDS = re.compile(
    r"(?:(?!\band\b|[,;]|\.\s).){0,60}\b(?:typos?|readme|docstrings?|docs|document\w*|changelog|spelling|a comment)\b",
    re.IGNORECASE,
)
_NEW_WORK = re.compile(r"\s*(?:add|write|create|tidy|refactor|clean|format|move|extract|also)\b", re.IGNORECASE)
_VERB = re.compile(r"(?:^|[.;:]\s+|\n|\b(?:and|then|also|please|to) )\w+ (?=an? |the |tests? )|^\s*[A-Z][a-z]+ ")
_PLAIN_WORDS = """test tests the and for with from that this not are has was its can all any new old add fix use get
set make should must when then than into only also does work works return returns value function method class file
code still already known broken fail fails failing pass passes update change check one two"""


def choose_targets(task: Task, failures: Sequence[Result], traced: Evidence, tree: Tree, index: Index) -> list[Result]:
    if task.job == "fix" or not task.text:
        return list(failures)
    text = _ASIDE.sub("", task.wording)
    named = [failure for failure in failures if _is_named(failure, text)]
    if not named and _ALL_FAILURES.search(text):
        return list(failures)
    changes_behaviour = not is_only_renaming_or_removal(text) and not _ABOUT_WORDS.match(text)
    if not changes_behaviour:
        # Such a task concerns only tests that already use the new name.
        names, stems = {re.split(r"[./]", new.removesuffix(".py"))[-1] for new in renames_in(text).values()}, set[str]()
    else:
        names, stems = _names(text, index), _stems(text)

    def is_concerned(failure: Result) -> bool:
        if failure.kind == "exit":  # the user chose this command for this task, and no more can be known of it
            return True
        if failure.kind == "diagnostic":
            return bool(_DIAGNOSTICS.search(text)) or any(mentions(failure.message, name) for name in names)
        shown = "\n".join([failure.message, source_of_test(failure, tree, Draft()), *_functions(failure)])
        return any(mentions(shown, name) for name in names) or not stems.isdisjoint(_stems(failure.name))

    concerned = [failure for failure in failures if failure in named or is_concerned(failure)]
    return concerned or (_reaching(task, names, failures, traced) if changes_behaviour else [])


def _is_named(failure: Result, text: str) -> bool:
    names = [failure.path, failure.path.rpartition("/")[2], *failure.name.split(".")]
    if failure.kind == "diagnostic" and not (_DIAGNOSTICS.search(text) or _FAULT.search(text)):
        return False
    return any(mentions(text, name) for name in names if name)


def _names(text: str, index: Index) -> set[str]:
    """Words of the task that are written as code, or that the project defines."""
    words = set(re.findall(r"[A-Za-z_]\w{2,}", text)) - set(_PLAIN_WORDS.split())
    words |= set(re.findall(r"[A-Za-z_]\w{2,}", _VERB.sub(" ", text))) - {"test", "tests"}
    defined = {word for word in words if any(not is_test(path) for path, _ in index.definers(word))}
    modules = {path.rpartition("/")[2][:-3] for path in paths_in(text) if path.endswith(".py")}
    return defined | set(code_names_in(text)) | {name for name in modules if not index.mentions(name) or "_" in name}


def _stems(text: str) -> set[str]:
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}", re.sub(r"\S+\.\w+", "", text) or text)}
    return {re.sub(r"(?:ing|ed|es|e|s)$", "", word) for word in words - set(_PLAIN_WORDS.split())}


def _functions(failure: Result) -> list[str]:
    return [frame.function for frame in failure.frames]


def _reaching(task: Task, names: set[str], failures: Sequence[Result], traced: Evidence) -> list[Result]:
    """With no closer tie: the failures that run the code that the task names. A bare "fix the bug" means all."""
    paths = () if _NEW_WORK.match(task.text) else (*task.files, *paths_in(task.wording))
    if _FAULT.search(task.wording) and not paths and not names and len(task.text.split()) < 12:
        return list(failures)

    def reaches(failure: Result) -> bool:
        places = [place.partition("::") for place in traced.results.get(failure.id, failure).reached]
        places += [(frame.path, "", frame.function) for frame in failure.frames]
        return any(path.endswith(paths) or name.rpartition(".")[2] in names for path, _, name in places)

    return [failure for failure in failures if reaches(failure)]
