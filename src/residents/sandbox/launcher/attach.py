"""Connects an interactive command to its streams. It runs inside the wall, which may start a new session.

Usage: attach.py CONTROL INPUT OUTPUT ERRORS PROGRAM... The first four are descriptors. Each byte read from CONTROL is a
signal to send to the command.
"""

import fcntl
import os
import select
import signal
import sys
import termios


def exec_command(control: int, streams: list[int], argv: list[str]) -> None:
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for descriptor in {control, *streams}:
        os.close(descriptor)
    for terminal in list(filter(os.isatty, range(3)))[:1]:
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvp(argv[0], argv)
    except OSError as error:
        print(f"{argv[0]}: {error.strerror}", file=sys.stderr, flush=True)
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)


def forward_signals(control: int, child: int) -> int:
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if select.select([control], [], [], 0.02)[0]:
            number = (os.read(control, 1) or bytes([signal.SIGKILL]))[0]
            try:
                os.killpg(child, number)
            except ProcessLookupError:
                os.kill(child, number)  # it has no group of its own yet
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    signals, *given = map(int, sys.argv[1:5])
    if started := os.fork():
        os._exit(forward_signals(signals, started))
    exec_command(signals, given, sys.argv[5:])
