"""A Python that has done its imports, and forks once for each line of its input. `warm.py` talks to it.

It is run by its path, since a project under test may have a `tests` package of its own.
"""

import gc
import json
import os
import runpy
import sys


def serve():
    """Returns a request in its fork, and nothing when the input ends."""
    for line in os.fdopen(0, "rb", closefd=False):  # sys.stdin is left fresh for the forks
        if not (child := os.fork()):
            return json.loads(line)
        os.write(1, b"%d\n" % child)
        os.write(1, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    return None


def become(module, arguments, cwd, env, streams):
    os.setsid()
    for number, path in enumerate(streams):
        handle = os.open(path, os.O_RDWR | os.O_APPEND)
        os.dup2(handle, number)
        os.close(handle)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path.insert(0, cwd)
    sys.argv[1:] = arguments
    runpy.run_module(module, run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    exec(sys.argv[1], {})
    gc.freeze()  # or each fork would copy all the pages that a collection visits
    if request := serve():
        become(**request)
