"""Asking the user which parts of a change to take."""

from collections.abc import Callable
from itertools import groupby

from residents.app.session.front import Decision, Front, Offer

Ask = Callable[[str], str | None]  # None where the user has stopped it

_YES, _NO = ("y", "yes"), ("n", "no")
_SHORTEST_COMMENT = 4  # characters: anything shorter is a slip of the finger


def review(offer: Offer, ask: Ask, front: Front) -> Decision:
    everything = range(len(offer.parts))
    files = [list(numbers) for _, numbers in groupby(everything, lambda number: offer.parts[number].path)]
    hunks = [[number] for number in everything]
    ways = "".join([", (f)ile" * (len(files) > 1), ", (h)unk" * (len(hunks) > 1)])
    answer = _answer(ask, f"Apply? [y/n{ways}, or what to change] ", "f", "h", "file", "hunk")
    if answer is None or answer.lower() in _NO:
        return Decision()
    if answer.lower() in _YES:
        return Decision(everything)
    if answer.lower() in ("f", "file", "h", "hunk"):
        return _one_by_one(offer, files if answer[0] in "fF" else hunks, ask, front)
    return Decision(correction=answer)


def _one_by_one(offer: Offer, groups: list[list[int]], ask: Ask, front: Front) -> Decision:
    accepted, comments = list[int](), dict[int, str]()
    for position, numbers in enumerate(groups, 1):
        first, *rest = (offer.diffs[number] for number in numbers)
        front.show_diff(first + "".join(diff[diff.index("\n@@") + 1 :] for diff in rest))
        answer = _answer(ask, f"Take {position} of {len(groups)}? [y/n, or a comment] ")
        if answer is None:
            return Decision()
        if answer.lower() in _YES:
            accepted += numbers
        elif answer.lower() not in _NO:
            comments |= dict.fromkeys(numbers, answer)
    return Decision(accepted, comments)


def _answer(ask: Ask, prompt: str, *keys: str) -> str | None:
    """Nothing is applied or dropped on a bare Enter, and no command is taken for a comment."""
    while (answer := ask(prompt)) is not None:
        if answer.lower() in (*_YES, *_NO, *keys) or (len(answer) >= _SHORTEST_COMMENT and answer[0] not in "/!"):
            break
    return answer
