"""Watches unittest's text runner, on which `python -m unittest`, `unittest.main()` and Django all stand."""

from __future__ import annotations

import re
import sys
import unittest
from collections.abc import Iterator
from functools import partial, wraps
from pathlib import Path
from typing import Any

from .recorder import Recorder

EVENTS = "startTest stopTest addSuccess addError addFailure addSubTest addSkip addExpectedFailure addUnexpectedSuccess"

_load_errors: dict[str, BaseException] = {}


def install() -> None:
    loader: Any = unittest.loader
    run, make_failed_test = unittest.TextTestRunner.run, loader._make_failed_test

    @wraps(run)
    def watched_run(self: Any, test: Any) -> Any:
        recorder = Recorder.claim("unittest")
        if not recorder:
            return run(self, test)
        finished = False
        try:
            UnittestProbe(recorder, self, test)
            result = run(self, test)
            finished = True
            return result
        finally:
            self.__dict__.pop("_makeResult", None)
            recorder.close(finished=finished)

    def keeping_the_cause(name: str, error: Any, *rest: Any) -> Any:
        _load_errors[name] = sys.exc_info()[1] or error  # unittest itself keeps only text
        return make_failed_test(name, error, *rest)

    unittest.TextTestRunner.run = watched_run
    loader._make_failed_test = keeping_the_cause


class UnittestProbe:
    """Its camel-case methods are called before those of the runner's result."""

    # ruff: noqa: N802

    def __init__(self, recorder: Recorder, runner: Any, suite: Any) -> None:
        self.recorder = recorder
        self.class_calls: dict[object, set[str]] = {}
        self.make_result = runner._makeResult
        runner._makeResult = self._watched_result
        runner.failfast = False
        if hasattr(suite, "failfast"):  # Django's parallel suite
            suite.failfast = False
        if recorder.only and any(recorder.wants(self._id(test)) for test in _tests_in(suite)):
            self._narrow(suite)
        self.owners = [(self._id(test), test.__class__) for test in _tests_in(suite) if not _stands_for_a_file(test)]
        recorder.write("collected", ids=[test for test, _ in self.owners])
        recorder.tracer.restart()

    def startTest(self, test: Any) -> None:
        self.class_calls.setdefault(test.__class__, self.recorder.tracer.reached)  # what setUpClass just did
        self.recorder.began(self._id(test))

    def stopTest(self, test: Any) -> None:
        reached = self.recorder.tracer.reached.union(self.class_calls.get(test.__class__, ()))
        self.recorder.write("ended", id=self._id(test), reached=list(reached))
        self.recorder.tracer.restart()

    def addSuccess(self, test: Any) -> None:
        self._outcome(test, "passed")

    def addError(self, test: Any, err: Any) -> None:
        error: Any = _load_errors.get(test._testMethodName, err[1]) if _stands_for_a_file(test) else err[1]
        self._outcome(test, "failed", **self.recorder.failure(error))

    def addFailure(self, test: Any, err: Any) -> None:
        self.addError(test, err)

    def addSubTest(self, test: Any, subtest: Any, err: Any) -> None:
        if err:
            self._outcome(test, "failed", **self.recorder.failure(err[1], f"subtest {subtest._subDescription()}: "))

    def addSkip(self, test: Any, reason: str) -> None:
        self._outcome(getattr(test, "test_case", test), "skipped", message=str(reason))

    def addExpectedFailure(self, test: Any, err: Any) -> None:
        self._outcome(test, "skipped", message="expected to fail")

    def addUnexpectedSuccess(self, test: Any) -> None:
        self._outcome(test, "failed", message="passed, but is marked as an expected failure")

    def _watched_result(self) -> Any:
        def both(ours: Any, theirs: Any, *arguments: Any, **named: Any) -> Any:
            ours(*arguments, **named)
            return theirs(*arguments, **named)

        result = self.make_result()
        for event in EVENTS.split():
            if hasattr(result, event):
                setattr(result, event, partial(both, getattr(self, event), getattr(result, event)))
        return result

    def _outcome(self, test: Any, status: str, **details: Any) -> None:
        fixture = re.fullmatch(r"(\w+) \((.+)\)", getattr(test, "description", "")) if _is_holder(test) else None
        if not fixture:
            self.recorder.write("outcome", id=self._id(test), status=status, **details)
            return
        details["message"] = f"in {fixture[1]}: {details['message']}"
        for member, owner in self.owners:
            if fixture[2] in (owner.__module__, f"{owner.__module__}.{owner.__qualname__}"):
                self.recorder.write("outcome", id=member, status=status, **details)
                self.recorder.write("ended", id=member, reached=list(self.recorder.tracer.reached))

    def _narrow(self, suite: Any) -> None:
        if hasattr(suite, "_tests"):
            suite._tests = [test for test in suite._tests if _is_suite(test) or self.recorder.wants(self._id(test))]
        for part in filter(_is_suite, suite if _is_suite(suite) else ()):
            self._narrow(part)

    def _id(self, test: Any) -> str:
        if _stands_for_a_file(test):
            return self._file_of(test._testMethodName)
        if hasattr(test, "_dt_test"):
            return f"{self.recorder.relative(test._dt_test.filename or '')}::{test._dt_test.name}"
        owner = test.__class__
        filename = getattr(sys.modules.get(owner.__module__), "__file__", None) or owner.__module__
        name = test.id().replace(f"{owner.__module__}.{owner.__qualname__}.", "", 1)
        return f"{self.recorder.relative(filename)}::{owner.__name__}::{name}"

    def _file_of(self, module: str) -> str:
        """The file of a module that did not load. unittest may give only the last part of its name."""
        stem = module.replace(".", "/")
        endings = (f"{stem}.py", f"{stem}/__init__.py")
        frames: list[Any] = self.recorder.failure(_load_errors[module])["frames"] if module in _load_errors else []
        paths = [path for path, _, _ in frames if any(f"/{path}".endswith(f"/{ending}") for ending in endings)]
        files = [Path(folder, ending) for folder in sys.path for ending in endings]
        paths += [self.recorder.relative(str(file)) for file in files if file.is_file()]
        return next((path for path in paths if not path.startswith("../")), module)


def _is_suite(test: Any) -> bool:
    return isinstance(test, unittest.BaseTestSuite)


def _is_holder(test: Any) -> bool:
    """How unittest reports on the set-up or teardown of a class or module."""
    return test.__class__.__name__ == "_ErrorHolder"


def _stands_for_a_file(test: Any) -> bool:
    return test.__class__.__module__ == "unittest.loader"


def _tests_in(suite: Any) -> Iterator[Any]:
    if _is_suite(suite):
        for part in suite:
            yield from _tests_in(part)
    elif hasattr(suite, "id"):
        yield suite
