"""Run `make demo` five times, after one run that sets up and downloads.

python -m benchmarks.demo
"""

import re
import resource
import subprocess
import sys
import time


def demo() -> tuple[str, float]:
    began = time.perf_counter()
    output = subprocess.run(["make", "demo"], capture_output=True, text=True, check=False).stdout
    ending = re.findall(r"^(?:[A-Z][\w, ]+(?=: .*(?:proven|broke|failing))|Applied to .*)", output, re.MULTILINE)
    return " ".join(ending) or "could not run", time.perf_counter() - began


def main() -> None:
    demo()
    for _ in range(5):
        ending, seconds = demo()
        print(f"{seconds:.0f} s: {ending}", flush=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"peak memory of the largest process: {peak / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
