"""The pytest plugin, for pytest 4 and later. Under xdist each worker keeps its own record."""

from __future__ import annotations

import os
import shlex
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .recorder import PYTEST_OPTIONS, Recorder, causes

NO_TESTS = 5


def pytest_addoption(parser: Any) -> None:
    parser.addini("cache_dir", "Cache directory path", default=".pytest_cache")  # known even without its plugin


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    fallback = [word for word in shlex.split(os.environ.get(PYTEST_OPTIONS, "")) if word.startswith("--junitxml")]
    args[:] = [word for word in args if word not in fallback]
    recorder = Recorder.claim("pytest")
    probe = PytestProbe(recorder, early_config) if recorder else None
    outcome = yield
    if probe and outcome.excinfo and hasattr(outcome.excinfo[1], "path"):
        probe.failed_to_load("", outcome.excinfo[1])


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    folder = getattr(config, "workerinput", {}).get("residents")
    if folder:
        PytestProbe(Recorder(folder, "pytest"), config)


class PytestProbe:
    def __init__(self, recorder: Recorder, config: Any) -> None:
        self.recorder = recorder
        self.tracer = recorder.tracer
        self.interrupted = False
        self.tests: dict[str, tuple[str, Any]] = {}  # node id: our id, and the item
        self.fixtures: dict[str, set[str]] = {}  # what each reached, for the tests that get its cached value
        config.pluginmanager.register(self)
        if recorder.only and hasattr(pytest, "version_tuple"):  # this hook changed in pytest 7
            config.pluginmanager.register(FileFilter(recorder))
        config.add_cleanup(lambda: recorder.close(finished=not self.interrupted))

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["residents"] = self.recorder.folder

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        path = self._path(collector)
        if isinstance(collector, pytest.File):
            self.recorder.write("began", id=path)
        outcome = yield
        if outcome.excinfo:
            self.failed_to_load(path, outcome.excinfo[1])
            return
        report = outcome.get_result()
        excinfo = getattr(getattr(report, "call", None), "excinfo", None)
        if report.failed and excinfo:
            self.failed_to_load(path, excinfo.value)
        elif not report.passed:
            self.recorder.write("outcome", id=path, status=report.outcome, message=_reason(report))
        if isinstance(collector, pytest.File):
            self.recorder.write("ended", id=path)

    def failed_to_load(self, path: str, error: BaseException) -> None:
        chain = causes(error)
        while chain[1:] and type(chain[0]).__name__ in ("CollectError", "ConftestImportFailure"):
            wrapper: Any = chain.pop(0)
            path = self.recorder.relative(str(wrapper.path)) if hasattr(wrapper, "path") else path
        if path:
            self.recorder.write("outcome", id=path, status="failed", **self.recorder.failure(chain[0]))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.recorder.only:
            items[:] = [item for item in items if self.recorder.wants(self._id(item))]

    def pytest_collection_finish(self, session: Any) -> None:
        self.tests = {item.nodeid: (self._id(item), item) for item in session.items}
        self.recorder.write("collected", ids=[test for test, _ in self.tests.values()])

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if nodeid in self.tests:
            self.recorder.began(self.tests[nodeid][0])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        with self.tracer.apart() as self.fixtures[fixturedef.argname]:
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        outcome = yield
        if call.excinfo and not outcome.excinfo:  # kept until the report is final: a plugin may yet run the test again
            outcome.get_result().residents_failure = self.recorder.failure(call.excinfo.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.nodeid not in self.tests:
            return
        test, item = self.tests[report.nodeid]
        if report.failed:
            self.recorder.write("outcome", id=test, status="failed", **_failure(report))
        elif report.skipped or (report.passed and hasattr(report, "wasxfail")):
            self.recorder.write("outcome", id=test, status="skipped", message=_reason(report))
        elif report.passed and report.when == "call":
            self.recorder.write("outcome", id=test, status="passed")
        if report.when == "teardown":
            shared = [self.fixtures.get(name, ()) for name in getattr(item, "fixturenames", ())]
            self.recorder.write("ended", id=test, reached=list(self.tracer.reached.union(*shared)))

    def pytest_keyboard_interrupt(self) -> None:  # also pytest.exit()
        self.interrupted = True

    def pytest_internalerror(self) -> None:
        self.interrupted = True

    def pytest_sessionfinish(self, session: Any) -> None:
        if self.recorder.only and session.exitstatus == NO_TESTS:
            session.exitstatus = 0  # the wanted tests may belong to the command's next step

    def _path(self, node: Any) -> str:
        return self.recorder.relative(str(getattr(node, "path", None) or node.fspath))

    def _id(self, item: Any) -> str:
        names: list[str] = []
        for node in item.listchain()[1:]:
            names = [] if isinstance(node, pytest.File) else [*names, node.name]
        return "::".join([self._path(item), *(name for name in names or [item.name] if name != "()")])


class FileFilter:
    """Saves importing the files that hold no wanted test."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.files = {test.partition("::")[0] for test in recorder.only}

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if collection_path.suffix != ".py" or collection_path.name == "__init__.py":
            return None
        path = self.recorder.relative(str(collection_path))
        return None if path in self.files or self.recorder.wants(path) else True


def _failure(report: Any) -> dict[str, Any]:
    failure = dict(getattr(report, "residents_failure", None) or {"message": str(report.longrepr)})
    if failure["message"].startswith("FixtureLookupError"):  # only its report has the words
        failure["message"] = getattr(report.longrepr, "errorstring", failure["message"]).partition("\n")[0]
    elif failure["message"].startswith("DocTest"):
        failure["message"] = str(report.longrepr)
    if hasattr(report, "context") and hasattr(report.context, "kwargs"):
        values = [report.context.msg, *(f"{name}={value}" for name, value in report.context.kwargs.items())]
        failure["message"] = f"subtest ({', '.join(str(value) for value in values if value)}): {failure['message']}"
    elif report.when in ("setup", "teardown"):
        failure["message"] = f"in {report.when}: {failure['message']}"
    return failure


def _reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return "expected to fail"
    return str(report.longrepr[-1] if report.longrepr.__class__.__name__ == "tuple" else report.longrepr)
