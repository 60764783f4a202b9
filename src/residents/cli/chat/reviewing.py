"""Asking the user whether to start, and which parts of a change to take."""

from collections.abc import Callable
from itertools import groupby

from residents.app.session.front import Decision, Front, Offer

Ask = Callable[[str], str | None]  # None where the user has stopped it

YES = ("y", "yes", "ok", "okay", "yes please")
NO = ("n", "no", "no thanks", "q", "quit", "exit", "stop", "cancel")
_SHORTEST_COMMENT = 4  # characters: anything shorter is taken for a typo


def correction(ask: Ask, front: Front) -> str | None:
    answer = _answer(ask, front, "Start? [Y/n, or a correction] ", "")
    if answer is None or answer.lower() in NO:
        return None
    return "" if answer.lower() in YES else answer


def review(offer: Offer, ask: Ask, front: Front) -> Decision:
    everything = range(len(offer.parts))
    files = [list(numbers) for _, numbers in groupby(everything, lambda number: offer.parts[number].path)]
    hunks = [[number] for number in everything]
    ways = "".join([", (f)ile" * (len(files) > 1), ", (h)unk" * (len(hunks) > 1)])
    answer = _answer(ask, front, f"Apply? [y/n{ways}, or what to change] ", "f", "h", "file", "hunk")
    if answer is None or answer.lower() in NO:
        return Decision()
    if answer.lower() in YES:
        return Decision(everything)
    if answer.lower() in ("f", "file", "h", "hunk"):
        return _one_by_one(offer, files if answer[0] in "fF" else hunks, ask, front)
    return Decision(correction=answer)


def _one_by_one(offer: Offer, groups: list[list[int]], ask: Ask, front: Front) -> Decision:
    accepted, comments = list[int](), dict[int, str]()
    for position, numbers in enumerate(groups, 1):
        first, *rest = (offer.diffs[number] for number in numbers)
        front.show_diff(first + "".join(diff[diff.index("\n@@") + 1 :] for diff in rest))
        answer = _answer(ask, front, f"Take {position} of {len(groups)}? [y/n, or a comment] ")
        if answer is None:
            return Decision()
        if answer.lower() in YES:
            accepted += numbers
        elif answer.lower() not in NO:
            comments |= dict.fromkeys(numbers, answer)
    return Decision(accepted, comments)


def _answer(ask: Ask, front: Front, prompt: str, *keys: str) -> str | None:
    """Asks again after a command or a typo, so that neither is sent to the model as a comment."""
    while (answer := ask(prompt)) is not None:
        if answer.lower() in (*YES, *NO, *keys):
            break
        if answer.startswith(("/", "!")):
            front.say("Answer this first, or press Ctrl-C. Commands work at the > prompt.", "aside")
        elif len(answer) >= _SHORTEST_COMMENT:
            break
    return answer
