"""The small process that stands between a parent and each of its children.

It runs none of the repository's code, so it can act whatever the child is doing. It reads all that
the child prints, and keeps the end. When the child or the parent ends, it kills every process that
descends from the child, and then prints that output and a line with the child's exit status.

It is run by its path, and forks before the package is imported, so that it costs next to nothing.
"""

import ctypes
import os
import select
import signal
import sys
from contextlib import suppress

KEPT_BYTES = 2**16
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_SIGNALS = {signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP}


def fork(parent: int, channel: int) -> None:
    """Returns in the child only."""
    prctl, keeper = ctypes.CDLL(None).prctl, os.getpid()
    # Orphans come here, so not even a daemon in a session of its own gets away.
    prctl(_PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    # Only a nudge to look, since it also comes when the thread that started this process ends.
    prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGCHLD))
    output, printed = os.pipe()
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    if child := os.fork():
        os.close(channel)
        tail = _watch(parent, child, output)
        status = _kill_all(child)
        while select.select([output], [], [], 0)[0]:
            tail = _with_more(tail, output)
        with suppress(BrokenPipeError):
            sys.stdout.buffer.write(b"%b\n%d" % (tail, status))
        os._exit(0)

    prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    os.setpgid(0, 0)  # A signal to its own group must not reach the keeper.
    if os.getppid() != keeper:
        os._exit(1)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
    os.dup2(printed, 1)
    os.dup2(printed, 2)
    os.close(printed)
    os.close(output)


def _watch(parent: int, child: int, output: int) -> bytes:
    """The end of the output, once the child or the parent has ended, or a signal says to stop."""
    signals, wakeup = os.pipe2(os.O_NONBLOCK)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in _SIGNALS:
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
    tail = b""
    while os.getppid() == parent and not _has_ended(child):
        ready, _, _ = select.select([output, signals], [], [])
        if output in ready:
            tail = _with_more(tail, output)
        if signals in ready and set(os.read(signals, 256)) != {signal.SIGCHLD}:
            break
    return tail


def _with_more(tail: bytes, output: int) -> bytes:
    return (tail + os.read(output, KEPT_BYTES))[-KEPT_BYTES:]


def _has_ended(child: int) -> bool:
    """Orphans are reaped on the way. The child is not, so that its id stays its own."""
    while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if ended.si_pid == child:
            return True
        os.waitpid(ended.si_pid, 0)
    return False


def _kill_all(child: int) -> int:
    """Kill the child, and then each generation of orphans. Gives the child's exit status."""
    os.kill(child, signal.SIGKILL)
    with suppress(ProcessLookupError):  # It may not have made its group yet.
        os.killpg(child, signal.SIGKILL)
    _, status = os.waitpid(child, 0)
    with suppress(ChildProcessError):  # None is left.
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                _kill_orphans()
                os.wait()
    return os.waitstatus_to_exitcode(status)


def _kill_orphans() -> None:
    for pid in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208  (pathlib is slow to import)
        with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            _state, parent, *_ = stat.read().rpartition(b")")[2].split()
            if int(parent) == os.getpid():
                os.kill(int(pid), signal.SIGKILL)


if __name__ == "__main__":
    module, (parent, channel, note) = sys.argv[1], map(int, sys.argv[2:])
    del sys.argv[1:]
    fork(parent, channel)

    from kernel_ledger.core.children import serve

    serve(module, channel, note)
