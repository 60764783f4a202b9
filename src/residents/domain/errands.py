"""What kind of job a task is, as far as its words tell. A wrong guess costs a call, and never a verdict."""

import re

from residents.domain.requests import asks_nothing_but

_AS_LONG_AS_AN_ISSUE = 300
_FAULT = re.compile(
    r"\b(?:bugs?|broken|crash\w*|wrong\w*|incorrect\w*|regression|fails|failing|traceback|hangs|ignores|expected"
    r"|instead of|does(?: not|n't)|no longer|should(?: not|n't)? (?:be|return|give|raise))\b"
    r"|\b(?:gives|returns|prints) \S+, not\b|(?-i:[a-z](?:Error|Exception)\b)",
    re.IGNORECASE,
)
_ORDER = r"\W*(?:(?:can|could) you |please )*"
_NO_BEHAVIOUR = re.compile(
    rf"{_ORDER}(?:rename|move|refactor|tidy|reformat|format|document|migrate|replace|upgrade|bump) "
    r"|[^.\n]{0,60}\b(?:typos?|readme|docstrings?|docs|changelog|spelling)\b",
    re.IGNORECASE,
)
_TESTS = re.compile(
    rf"{_ORDER}(?:(?:write|add|create|generate) (?:(?!\b(?:and|with|to|for|in)\b)[\w-]+ ){{0,4}}"
    r"(?:tests\b|test(?= (?:for|of|that|to|which|cover|case|suite|file)|[.:]|$))"
    r"|(?:raise|increase|improve) (?:\w+ ){0,2}coverage\b|cover\b.{0,80}\bwith (?:\w+ )?tests\b)",
    re.IGNORECASE,
)
_MENDING = re.compile(r"(?:\b(?:and|then|also) |[.;] |^)(?:fix|mend|repair|correct|implement)\b", re.IGNORECASE)
_COMMANDS = re.compile(rf"{_ORDER}(?:re-?)?(?:run|execute|start|install|generate|probe) (?!\w+ (?:is|are|was) )", re.I)
_LOOKING_UP = re.compile(
    rf"{_ORDER}(?:(?:using|with|in|from|according to) [^,]{{1,60}}, )?"
    r"(?:list|show|get|fetch|find|look up|search|count|read|summari[sz]e|describe|give me|ask)\b",
    re.IGNORECASE,
)
_THEN_ACTING = re.compile(
    r"(?:\b(?:and|then|also) |[.,;] (?!and |then ))"
    r"(?!(?:list|show|get|find|count|tell|say|give|then|their|its|the|how|wh\w+)\b)\w",
    re.IGNORECASE,
)
_RUNNING_THINGS = re.compile(r"\b(?:logs|log ?files?|\w+\.log|the log|running|listening|daemon)\b", re.IGNORECASE)


def is_report(text: str) -> bool:
    """It tells of behaviour that is not as it should be."""
    if _NO_BEHAVIOUR.match(text) and len(text) < _AS_LONG_AS_AN_ISSUE:
        return False
    is_other_work = asks_for_tests(text) or asks_for_commands(text)
    return not is_other_work and (bool(_FAULT.search(text)) or _is_issue(text))


def asks_for_tests(text: str) -> bool:
    opening = re.split(r"(?<=[.:;])\s+", text[:_AS_LONG_AS_AN_ISSUE])[:2]
    return any(map(_TESTS.match, opening)) and not _MENDING.search(text)


def asks_for_commands(text: str) -> bool:
    return bool(_COMMANDS.match(text)) and not asks_for_tests(text) and len(text) < 2 * _AS_LONG_AS_AN_ISSUE


def asks_to_know(text: str) -> bool:
    """It is worded as an order, but an answer may be all that it wants."""
    opening = _LOOKING_UP.match(text)
    return bool(opening) and not _THEN_ACTING.search(text, opening.end())


def is_about_what_runs(text: str) -> bool:
    return bool(_RUNNING_THINGS.search(text))


def _is_issue(text: str) -> bool:
    return len(text) >= _AS_LONG_AS_AN_ISSUE and not asks_nothing_but(text)
