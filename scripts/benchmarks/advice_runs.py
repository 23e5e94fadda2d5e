"""Runs programs one at a time, and times them from outside."""

import contextlib
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

POLL_S = 0.002


class Run:
    """A command that prints its mean step in nanoseconds, on a line of its own."""

    def __init__(self, command: Sequence[object], log: Path) -> None:
        self.words = [str(word) for word in command]
        self.log = log
        self.process: subprocess.Popen[bytes] | None = None
        self.step_ns = 0.0
        self.seconds = 0.0
        self.lifetimes: dict[int, float] = {}
        """Of its children, in seconds, by a clock that owes nothing to advise."""
        self._first_seen: dict[int, float] = {}

    def start(self) -> subprocess.Popen[bytes]:
        if self.process is None:
            with self.log.open("w") as output:
                self.process = subprocess.Popen(
                    self.words, stdin=subprocess.PIPE, stdout=output, stderr=output, bufsize=0
                )
        return self.process

    def is_running(self) -> bool:
        process = self.start()
        now = time.perf_counter()
        # It may end just now.
        with contextlib.suppress(OSError):
            children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
            for pid in map(int, children.split()):
                self.lifetimes[pid] = now - self._first_seen.setdefault(pid, now)
        return process.poll() is None

    def finish(self) -> None:
        start = time.perf_counter()
        process = self.start()
        assert process.stdin is not None
        with contextlib.suppress(BrokenPipeError), process.stdin:
            process.stdin.write(b"\n")
        while self.is_running():
            time.sleep(POLL_S)
        self.seconds = time.perf_counter() - start
        lines = self.log.read_text().splitlines()
        if process.returncode != 0:
            raise RuntimeError(f"{' '.join(self.words)} failed: {' '.join(lines[-1:])}")
        (self.step_ns,) = [float(line) for line in lines if line.isdecimal()]


def import_side_by_side(runs: list[Run]) -> None:
    """For commands behind when_told.py. Importing PyTorch takes far longer than their loops."""
    waiting = runs
    while waiting:
        waiting = [
            run for run in waiting if run.is_running() and "ready" not in run.log.read_text()
        ]
        time.sleep(POLL_S)
