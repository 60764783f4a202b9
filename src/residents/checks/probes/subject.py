"""One compared function in one version of the code: which inputs it gets, and what a call of it does."""
# pyright: basic

from __future__ import annotations

import ast
import dis
import inspect
import io
import os
import pickle
import sys
import time
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from copy import copy
from functools import cached_property
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Any

from . import pickling
from .inputs import InputMaker, Recipe, hints, is_blank, is_degenerate, leaves, simplest, with_number
from .snapshot import Snapshot
from .versions import Versions, handlers, matching, names, walk
from .watcher import parameters

MOST_RECORDED = 80
MOST_DRAWS = 600
MOST_ITEMS = 200  # of an iterator
VERSION = "new" if os.environ.get("RESIDENTS_SIDE") == "new" else "old"
ROOT = str(Path.cwd())
_ORDERING = {"sorted", "sort", "most_common", "OrderedDict", "move_to_end"}


class Samples:
    """The recorded arguments, as pickles by place."""

    def __init__(self, samples: dict[str, list[str]]) -> None:
        self.samples = samples

    def recorded(self, place: str) -> Iterator[dict[str, Any]]:
        samples = self.samples.get(place, [])
        for sample in sorted(samples[:: len(samples) // MOST_RECORDED + 1], key=len):
            with suppress(Exception):
                yield pickling.load(bytes.fromhex(sample))

    def plain_calls(self, name: str) -> dict[str, list[Any]]:
        """The recorded arguments of the methods of its class, without their objects."""
        found: dict[str, list[Any]] = {}
        rebuilt, pickling.rebuilt = pickling.rebuilt, set()
        for place in self.samples:
            other = place.partition("::")[2]
            if "." in other and other.partition(".")[0] == name.partition(".")[0]:
                found[other] = [dict(list(call.items())[1:]) for call in islice(self.recorded(place), 20)]
        pickling.rebuilt = rebuilt
        return found


class Subject:
    """One function."""

    def __init__(self, places: dict[str, str], modules: dict[str, str], versions: Versions, samples: Samples) -> None:
        self.place, self.versions, self.samples = places["new"], versions, samples
        pair = versions.pair(places["old"], places["new"])
        if not pair:
            raise LookupError("it is not a plain function in both versions")
        self.old, self.new = pair
        self.node = pair[VERSION == "new"]
        self.old_names = matching(*pair)
        path, _, self.name = places[VERSION].partition("::")
        self.module = import_module(modules[path])
        if Path(self.module.__file__ or "").resolve() != Path(ROOT, path).resolve():
            raise ImportError(f"{self.module.__name__} is another file")
        *outer, last = self.name.split(".")
        self.owner = pickling.find(self.module.__name__, ".".join(outer)) if outer else self.module
        last = f"_{outer[-1].lstrip('_')}{last}" if outer and last[:2] == "__" != last[-2:] else last
        member: Any = vars(self.owner)[last]
        self.is_property = isinstance(member, (property, cached_property))
        if isinstance(member, property):
            member = member.fset if len(parameters(self.node)) > 1 else member.fget
        self.has_receiver = bool(outer) and not isinstance(member, staticmethod)
        self.takes_class = isinstance(member, classmethod) or last == "__new__"
        self.function: Any = getattr(member, "func" if type(member) is cached_property else "__func__", member)
        self.code = [versions.reach(side, node) for side, node in (("old", self.old), ("new", self.new))]
        self.may_swallow = handlers(self.code[1]) > handlers(self.code[0])
        self.globals = [name for name in dict.fromkeys(names(self.code[0])) if name[0] != "_"]
        is_ordered = not _ORDERING.isdisjoint(names([self.old]))
        self.recorded = list(samples.recorded(self.place))  # now, so that no child has to import what they need
        sentinels = pickling.constants(ROOT, len(sys.modules))
        renamed = pickling.renamed if VERSION == "new" else {}
        shared = {kind: {new: old for old, new in pairs.items()} for kind, pairs in renamed.items()}
        self.snapshot = Snapshot(sentinels, shared, versions.opaque, is_ordered=is_ordered)

    def write_inputs(self, store: int, deadline: float) -> None:
        seen: set[bytes] = set()
        for arguments, origin in self._inputs():
            with suppress(Exception):
                data = pickling.dump(arguments, ROOT)
                if data not in seen:
                    seen.add(data)
                    os.write(store, pickle.dumps((data, origin, self._shown(arguments))))
            if seen and time.monotonic() > deadline:
                return

    def _inputs(self) -> Iterator[tuple[dict[str, Any], str]]:
        """Arguments go by their old names."""
        signature = inspect.signature(self.function).parameters
        defaults = {name: given.default for name, given in signature.items() if given.default is not given.empty}
        required = set(parameters(self.new)) - set(self.old_names) - set(_optional(self.new))
        nodes = {place.partition("::")[2]: found[-1] for place, found in self.versions.nodes["old"].items()}
        maker = InputMaker(self.code[0], self.code[1], nodes, self.samples.plain_calls(self.name))
        seeds: list[tuple[dict[str, Any], str]] = []
        for recorded in self.recorded:
            with suppress(Exception):
                maker.origin = "alien" if required else "recorded"
                seeds.append((self._completed(recorded, required, defaults, maker), maker.origin))
        yield from seeds
        for _ in range(0 if len(seeds) > 2 and not required else 12):
            with suppress(Exception):
                maker.origin = "alien" if required else "generated"
                made = self._completed({}, required, defaults, maker)
                if not seeds or seeds[0][1] != "recorded" or any(type(value) is Recipe for value in made.values()):
                    seeds.append((made, maker.origin))
                    yield seeds[-1]
        for arguments, origin in self._neighbours(seeds, defaults, maker) if seeds else ():
            is_odd = is_degenerate(self.old, {**defaults, **arguments})
            yield _without(defaults, arguments), "alien" if is_odd else origin.replace("recorded", "generated")

    def _neighbours(self, seeds: list[Any], defaults: Any, maker: InputMaker) -> Iterator[tuple[dict[str, Any], str]]:
        """First each bound in each place, and then random changes."""
        meant = [seed for seed in seeds if seed[1] != "alien"] or seeds
        pool = meant + [seed for seed in meant if seed[1] == "recorded"] * (12 // len(meant) + 1)
        with suppress(Exception):
            first, origin = meant[0]
            pool += [(simplest(first, number), origin) for number in (0, 1, 1)]
            bounded = (with_number(start, number) for number in maker.bounds for start in (pool[-1][0], first))
            yield from ((arguments, origin) for arguments in islice(chain.from_iterable(bounded), MOST_DRAWS // 6))
        for _ in range(MOST_DRAWS):
            with suppress(Exception):
                arguments, maker.origin = maker.pick(pool)
                maker.nearby = leaves(list(arguments.values()))
                for _ in range(maker.pick([1, 1, 1, 2, 2, 3])):
                    name = maker.pick([*{**arguments, **defaults}][self.takes_class or self.old.name == "__init__" :])
                    others = [seed[name] for seed, _ in meant if name in seed]
                    arguments = {**arguments, name: self._changed(name, arguments, defaults, others, maker)}
                    maker.nearby += leaves(arguments[name])
                yield arguments, maker.origin

    def _completed(self, recorded: Any, required: set[str], defaults: Any, maker: InputMaker) -> dict[str, Any]:
        kept = {**self.old_names, **{name: name for name in required}}
        given = {kept[name]: value for name, value in recorded.items() if name in kept}
        if recorded and set(recorded) != set(parameters(self.new)):
            raise ValueError("it was recorded of a namesake")
        if self.has_receiver and parameters(self.old)[0] not in given:
            receiver = self.owner
            if not self.takes_class:
                receiver = pickling.blank(self.owner) if self.old.name == "__init__" else maker.make(self.owner)
            given[parameters(self.old)[0]] = receiver
        if not recorded or set(parameters(self.old)) - set(given) - set(_optional(self.old)):
            given = {**maker.arguments(self.function, self.name, self.has_receiver), **given}
        for name in sorted(required - set(given)):
            given[name] = maker.make(None, name)
        if self.old.args.vararg and not recorded:
            name = self.old.args.vararg.arg
            given[name] = tuple(maker.make(list, name) or (1, 2))
        return _without(defaults, {name: given[name] for name in [*parameters(self.old), *given] if name in given})

    def _changed(self, name: str, arguments: Any, defaults: Any, others: Any, maker: InputMaker) -> Any:
        value, chance, hint = (
            arguments.get(name, defaults.get(name)),
            maker.random.random(),
            hints(self.function).get(name),
        )
        maker.hint = float if any(type(other) is float for other in others) else hint
        if chance < 0.03 and not (self.has_receiver and name == parameters(self.old)[0]):
            tests = [node for node in walk([self.old]) if type(node) is ast.Compare and names([node]) == [name]]
            is_expected = any(getattr(node.comparators[0], "value", 0) is None for node in tests)
            if not (is_expected or type(None) in (hint, *getattr(hint, "__args__", ()))):
                maker.doubt()
            return None
        if chance < 0.08 and name in defaults:
            return defaults[name]
        alike = [other for other in arguments.values() if type(other) is type(value) and other is not value]
        if chance > 0.95 and alike and type(value) in (list, set, str, int, float):
            return maker.pick(alike)
        if chance > 0.9 and alike and type(value) is dict and set(value).isdisjoint(maker.literals):
            return {**value, **dict.fromkeys(maker.pick(alike), maker.pick(value.values()))}
        if is_blank(value) or chance < 0.2:
            others = [other for other in others if other is not None]
            return maker.pick(others) if others and (chance < 0.15 or not hint) else maker.make(hint, name)
        return maker.neighbour(value)

    def _shown(self, arguments: dict[str, Any]) -> str:
        texts = {name: self.snapshot(value)["text"] for name, value in arguments.items()}
        positional, named = _arranged(self.old, texts, spread=False)
        callee = self.name
        if self.has_receiver:
            receiver = positional.pop(0)
            receiver = receiver if len(receiver) < 120 else f"{receiver[:100]}…)"
            callee = self.owner.__name__ if self.old.name == "__init__" else f"{receiver}.{self.old.name}"
        if self.is_property:
            return " = ".join([callee, *positional])
        return f"{callee}({', '.join([*positional, *(f'{name}={text}' for name, text in named.items())])})"

    def call(self, data: bytes) -> dict[str, Any]:
        arguments = pickling.load(data)
        own = arguments
        if VERSION == "new":
            own = {
                name: arguments[old] for name in parameters(self.new) if (old := self.old_names.get(name, name)) in own
            }
        positional, named = _arranged(self.node, own, spread=True)
        scope = vars(self.module)
        before = {name: copy(scope[name]) for name in self.globals if type(scope.get(name)) in pickling.PLAIN}
        found: dict[str, Any] = {}
        with redirect_stdout(io.StringIO()) as output:
            try:
                result = _finished(self.function(*positional, **named))
            except (MemoryError, RecursionError):
                return {"is_stopped": True}
            except BaseException as error:
                found.update(raises=_name(error), is_deliberate=self._is_deliberate(error))
            else:
                found["result"] = self.snapshot(result)
        effects = {"output": self.snapshot(output.getvalue())}
        for name, value in before.items():  # put back, so that the next call starts alike
            effects[name] = self.snapshot(scope[name]) if scope[name] != value else {"text": "(unchanged)"}
            scope[name] = value if scope[name] != value else scope[name]
        for name, value in arguments.items():
            if type(value) not in pickling.ATOMS and not isinstance(value, Iterator):
                effects[name] = self.snapshot(value)
                effects.update(self._observed(name, value))
        return {**found, "effects": effects}

    def _observed(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        """Where private fields cannot be compared, the methods that need no argument show what they hold."""
        kind = pickling.lineage(value)[0]
        for key, member in sorted(vars(kind).items()) if kind.__name__ in self.versions.opaque else ():
            getter = getattr(member, "fget", member)
            is_public = key[0] != "_" or key in ("__len__", "__iter__")
            if is_public and inspect.isfunction(getter) and getter.__code__.co_argcount == 1:
                with suppress(Exception):
                    yield f"{name}.{key}()", self.snapshot(_finished(getter(value)))

    def _is_deliberate(self, error: BaseException) -> bool:
        trace: Any = error.__traceback__
        while trace.tb_next:
            trace = trace.tb_next
        code = trace.tb_frame.f_code
        is_ours = code.co_filename.startswith(ROOT) and "-packages" not in code.co_filename
        if isinstance(error, (AssertionError, NotImplementedError)):
            return False
        if isinstance(error, SystemExit) or (is_ours and dis.opname[code.co_code[trace.tb_lasti]] == "RAISE_VARARGS"):
            return True
        return self.may_swallow and not isinstance(error, (TypeError, AttributeError))


def _name(error: BaseException) -> str:
    return f"SystemExit({error.code})" if isinstance(error, SystemExit) else type(error).__name__


def _optional(node: Any) -> list[str]:
    given = node.args
    positional = [arg.arg for arg in given.posonlyargs + given.args]
    named = [arg.arg for index, arg in enumerate(given.kwonlyargs) if given.kw_defaults[index]]
    starred = [arg.arg for arg in (given.vararg, given.kwarg) if arg]
    return positional[len(positional) - len(given.defaults) :] + named + starred


def _without(defaults: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
    """Each version then uses its own default."""

    def is_default(value: Any, default: Any) -> bool:
        return value is default or (type(value) is type(default) in pickling.PLAIN and value == default)

    return {name: value for name, value in arguments.items() if not is_default(value, defaults.get(name, is_default))}


def _arranged(node: Any, arguments: dict[str, Any], *, spread: bool) -> tuple[list[Any], dict[str, Any]]:
    named = dict(arguments)
    positional: list[Any] = []
    for arg in node.args.posonlyargs + node.args.args:
        if arg.arg not in named:
            break
        positional.append(named.pop(arg.arg))
    rest, more = (named.pop(getattr(arg, "arg", ""), None) for arg in (node.args.vararg, node.args.kwarg))
    if spread:
        return [*positional, *(rest or ())], {**named, **(more or {})}
    return positional + [stars + text for stars, text in (("*", rest), ("**", more)) if text and len(text) > 2], named


def _finished(result: Any) -> Any:
    """Coroutines are run, and iterators drained."""
    if inspect.iscoroutine(result) or inspect.isasyncgen(result):
        import asyncio

        async def drained(source: Any) -> Any:
            return [item async for item in source]

        return asyncio.run(result if inspect.iscoroutine(result) else drained(result))
    if isinstance(result, Iterator) and not isinstance(result, io.IOBase):
        return {"yields": list(islice(result, MOST_ITEMS))}
    return result
