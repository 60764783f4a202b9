"""Finds a project's check commands, runs them in the sandbox, and reads their output into a result for each test.

Start at `Checker.run` in `runner.py`; `detect.py` finds the commands.

To support another test runner, add a module to `readers/` with two functions, which is found without being registered:
`prepare(job)` sets variables or flags so that the runner reports each test, and `read(job, done)` returns a
`ReaderOutput`, empty if that runner did not run. Build each result with `testcase.result_for`, and see
`readers/rspec.py` for a short example. A runner that writes JUnit XML in the project or prints TAP needs no reader.
"""
