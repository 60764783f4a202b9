"""Runs first in every Python that a check starts. Even Python 2 must be able to parse it."""
# pyright: basic, reportMissingImports=false
# ruff: noqa: PTH110, PTH120, UP036

import os
import sys

ours = sys.modules.pop("sitecustomize")
folder = os.path.dirname(__file__)
if sys.version_info >= (3, 7):
    import residents_probes.lazy  # noqa: F401
if sys.version_info >= (3, 8) and os.path.exists(os.path.dirname(folder) + "/watch.json"):
    try:  # noqa: SIM105
        __import__("residents_probes.watcher").watcher.install()
    except Exception:  # watching must never change a result
        pass

sys.path[:] = [entry for entry in sys.path if entry != folder]
try:
    import sitecustomize  # noqa: F401  (the one that this file hides)
except ImportError:
    sys.modules["sitecustomize"] = ours
finally:
    if sys.version_info >= (3, 7):
        sys.path.insert(0, folder)
