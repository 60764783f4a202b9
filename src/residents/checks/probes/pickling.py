"""Pickles arguments without running any of the project's code, and loads them into either version of it."""
# pyright: basic

from __future__ import annotations

import io
import os
import pickle
import sys
from _thread import LockType, RLock, allocate_lock
from contextlib import suppress
from enum import Enum
from functools import lru_cache, reduce
from importlib import import_module
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any

MOST_BYTES = 60_000
ATOMS: tuple[Any, ...] = (str, bytes, int, float)
MUTABLE: tuple[Any, ...] = (list, dict, set)
IMMUTABLE: tuple[Any, ...] = (tuple, frozenset, *ATOMS)
PLAIN = MUTABLE + IMMUTABLE
_STANDARD = os.path.dirname(os.__file__)  # noqa: PTH120
_IS_HEAP_TYPE = 1 << 9

# Set by the replay: where else a class may be, each class's renamed fields, and the classes whose state means something
# else in the other version.
homes: list[str] = []
renamed: dict[str, dict[str, str]] = {}
rebuilt: set[str] = set()


def fields(value: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    with suppress(AttributeError):
        found.update(object.__getattribute__(value, "__dict__"))
    for owner in lineage(value):
        for name, slot in vars(owner).items() if "__slots__" in vars(owner) else ():
            if type(slot) is MemberDescriptorType:
                with suppress(AttributeError):
                    found[name] = slot.__get__(value)
    return found


def lineage(value: object) -> tuple[Any, ...]:
    return type(value).__mro__


def is_standard(kind: Any) -> bool:
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or _STANDARD
    return not kind.__flags__ & _IS_HEAP_TYPE or (file.startswith(_STANDARD) and "-packages" not in file)


@lru_cache(maxsize=1)
def constants(root: str, module_count: int) -> dict[int, tuple[str, str, Any]]:
    """The sentinels that the project's modules hold, which are compared by identity: module, name and value, by id."""
    found: dict[int, tuple[str, str, Any]] = {}
    for module_name, module in sorted(sys.modules.copy().items()):
        file = type(module) is ModuleType and vars(module).get("__file__")
        if file and file.startswith(root) and "-packages" not in file:
            queue = list(vars(module).items())
            for name, value in queue:
                kind = lineage(value)[0]
                if id(value) in found or (kind is not object and (is_standard(kind) or type in lineage(value))):
                    continue
                if not fields(value) or any(base in lineage(value) for base in IMMUTABLE):
                    found[id(value)] = module_name, name, value
                    queue += [(f"{name}.{field}", inner) for field, inner in fields(value).items()]
    return found


class BoundedBuffer(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + memoryview(data).nbytes > MOST_BYTES:
            raise pickle.PicklingError("too large")
        return super().write(data)


class StatePickler(pickle.Pickler):
    root = ""

    def reducer_override(self, value: Any) -> Any:
        kinds = lineage(value)
        if kinds[0] is FunctionType and "<" in value.__qualname__:
            return find, (__name__, "callback")
        if type in kinds or kinds[0] is FunctionType or Enum in kinds or kinds[0].__module__.startswith(__package__):
            return NotImplemented
        if kinds[0] in (LockType, RLock):
            return allocate_lock if kinds[0] is LockType else RLock, ()
        constant = constants(self.root, len(sys.modules)).get(id(value))
        if constant:
            return find, constant[:2]
        if is_standard(kinds[0]) or BaseException in kinds:
            return NotImplemented
        base: Any = next(kind for kind in kinds if not kind.__flags__ & _IS_HEAP_TYPE)
        if base is not object and base not in PLAIN:
            raise pickle.PicklingError("only its own code knows its state")
        return blank, (kinds[0], base, _content(value, base)), fields(value), None, None, fill


def _content(value: Any, base: Any) -> Any:
    """What an instance of a subclass holds as a list, a text and so on."""
    if base in ATOMS:
        return base.__getnewargs__(value)[0]
    if base in PLAIN:
        return dict(base.items(value)) if issubclass(base, dict) else list(base.__iter__(value))
    return None


def callback(*arguments: Any, **named: Any) -> Any:
    """Stands in for a lambda or a local function, which has no name to be found by."""
    return arguments[0] if arguments else None


def blank(kind: Any, base: Any = object, content: Any = None) -> Any:
    if base is object:
        return object.__new__(kind)
    value = base.__new__(kind, content)
    if base in MUTABLE:
        base.__init__(value, content)
    return value


def fill(value: Any, state: dict[str, Any]) -> None:
    for kind in lineage(value):
        if state and kind.__name__ in rebuilt:
            raise pickle.UnpicklingError("its state has changed its meaning")
        state = {renamed.get(kind.__name__, {}).get(name, name): field for name, field in state.items()}
    for name, field in state.items():
        if type(getattr(lineage(value)[0], name, None)) is MemberDescriptorType:
            object.__setattr__(value, name, field)
        else:
            vars(value)[name] = field


def find(module: str, name: str) -> Any:
    for home in [module, *homes]:
        with suppress(ImportError, AttributeError):
            return reduce(getattr, name.split("."), import_module(home))
    raise pickle.UnpicklingError(f"there is no {name}")


class MovedUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        return find(module, name)


def dump(value: Any, root: str) -> bytes:
    buffer = BoundedBuffer()
    pickler = StatePickler(buffer, 4)
    pickler.root = root
    pickler.dump(value)
    return buffer.getvalue()


def load(data: bytes) -> Any:
    return MovedUnpickler(io.BytesIO(data)).load()
