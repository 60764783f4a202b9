"""One module for each tool whose output is understood.

Each has the `prepare` and `read` functions of `job.Reader`, and every module here is loaded. `rspec.py` is a short
example for a test runner, and `tsc.py` for a compiler or linter.
"""
