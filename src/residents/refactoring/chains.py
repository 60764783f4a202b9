"""Passing new parameters down a chain of calls."""

from residents.refactoring.codebase import Codebase
from residents.refactoring.errors import OperationError
from residents.refactoring.languages import refactorer_for
from residents.refactoring.refactorer import Place

_MOST_FUNCTIONS = 400


def _chain(codebase: Codebase, top: Place, bottom: Place) -> list[Place]:
    """The functions on any path of calls from `top` down to `bottom`, both included. Callees come first."""
    callers: dict[Place, set[Place]] = {}
    waiting = [bottom]
    for place in waiting:
        callers[place] = set() if place == top else refactorer_for(codebase, place[0]).parameters(*place).callers()
        waiting += sorted(callers[place].difference(waiting))
        if len(callers) > _MOST_FUNCTIONS:
            cause = f"More than {_MOST_FUNCTIONS} functions lead to {bottom[1]}."
            raise OperationError(cause, "Change the signatures one at a time.")
    if top not in callers:
        raise OperationError(f"No sure chain of calls leads from {top[1]} to {bottom[1]}.", "Name one of its callers.")
    below = {top}
    while more := {place for place in callers if callers[place] & below} - below:
        below |= more
    return [place for place in waiting if place in below]


def pass_down(codebase: Codebase, top: Place, bottom: Place, written: str, passing: str) -> None:
    functions = _chain(codebase, top, bottom)
    added = refactorer_for(codebase, bottom[0]).parameters(*bottom).added(written)
    if not added:
        raise OperationError(f"{bottom[1]} gains no parameter, so there is none to pass down.", "Leave out `from`.")
    for place in functions:
        with codebase.step() as later:
            parameters = refactorer_for(later, place[0]).parameters(*place)
            if place == bottom:
                parameters.change(written, passing, functions)
            else:
                parameters.change(f"..., {added}", passing, functions)
