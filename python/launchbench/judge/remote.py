"""A worker, as the court sees it."""

import contextlib
import multiprocessing
import multiprocessing.forkserver
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from typing import Any

from launchbench import _native
from launchbench._native import Outcome
from launchbench.checking.entrant import Judge, Standing
from launchbench.judge.worker import Failure, Orders, serve
from launchbench.measuring import Settings

# A process that has used CUDA cannot fork, and a new one takes seconds to import PyTorch.
_PROCESSES = multiprocessing.get_context("forkserver")
# How often to see whether the worker has died while a child of its own holds its pipe open.
_POLL_S = 0.2


class EndedError(Exception):
    """The candidate's run cannot go on."""

    def __init__(self, outcome: Outcome, cause: str) -> None:
        super().__init__(cause)
        self.outcome = outcome


def start_importing() -> None:
    """It returns at once, so the court's own imports run beside those for the workers."""
    # Workers are killed, and Python's tracker would warn of each lock that it then removes.
    sys.warnoptions.append("ignore:resource_tracker")
    _PROCESSES.set_forkserver_preload(["torch", "launchbench.judge.worker"])
    multiprocessing.forkserver.ensure_running()


def _ended_by(failure: Failure, doing: str) -> EndedError:
    if failure.has_faulted:
        return EndedError(Outcome.crashed, f"it faulted the GPU: {failure.cause}")
    if failure.is_out_of_memory:
        return EndedError(Outcome.skipped, f"memory ran out: {failure.cause}")
    return EndedError(Outcome.failed, f"it failed {doing}: {failure.cause}")


class Worker:
    """It starts to load its candidate at once, in the background.

    Each request raises EndedError if the candidate fails, crashes or hangs.
    """

    def __init__(self, orders: Orders, timeout_s: float) -> None:
        self.judge: Judge | None = None
        """Answers its questions."""
        self._timeout_s = timeout_s
        self._lock = threading.Lock()
        self._is_closed = False
        self._connection, theirs = _PROCESSES.Pipe()
        self._process = _PROCESSES.Process(target=serve, args=(orders, theirs))
        loader = ThreadPoolExecutor(1)
        self._loading = loader.submit(self._start_and_load, theirs)
        loader.shutdown(wait=False)

    def seconds_of_loading(self) -> float:
        """It waits for that to end, and must come before any request."""
        return self._loading.result()

    def close(self) -> None:
        """Any thread may call it, and more than once."""
        with self._lock:
            was_closed, self._is_closed = self._is_closed, True
            if was_closed or self._process.pid is None:
                return
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            # It may not have made its group yet.
            self._process.kill()
            self._process.join()

    def _start_and_load(self, theirs: Connection) -> float:
        with self._lock, theirs:
            if self._is_closed:
                return 0
            self._process.start()
        start = time.perf_counter()
        self.request("load")
        return time.perf_counter() - start

    def request(self, name: str, *arguments: object) -> Any:
        doing = "to load" if name == "load" else "in a call"
        deadline = time.monotonic() + self._timeout_s
        try:
            self._connection.send((name, arguments))
            while True:
                kind, content = self._receive(deadline, doing)
                if kind == "result":
                    return content
                if kind == "failure":
                    raise _ended_by(content, doing)
                assert self.judge is not None
                asked = time.monotonic()
                ruling = self.judge(*content)
                # The worker frees that memory once it has the ruling.
                del content
                deadline += time.monotonic() - asked
                self._connection.send(ruling)
        except (EOFError, ConnectionError):
            raise EndedError(Outcome.crashed, self._how_it_ended()) from None

    def _receive(self, deadline: float, doing: str) -> Any:
        while not self._connection.poll(_POLL_S):
            if not self._process.is_alive():
                raise EOFError
            if time.monotonic() > deadline:
                cause = f"it took over {self._timeout_s:g} s {doing}; --timeout allows more"
                raise EndedError(Outcome.timeout, cause)
        return self._connection.recv()

    def _how_it_ended(self) -> str:
        self._process.join(1)
        code = self._process.exitcode or 0
        if code < 0:
            return f"its process was ended by a signal: {signal.strsignal(-code)}"
        return f"its process ended with the status {code}"

    # What makes it a Contestant.

    def standing(self) -> Standing:
        standing: Standing = self.request("standing")
        return standing

    def disqualify(self, fault: str, can_be_timed: bool = True) -> None:
        self.request("disqualify", fault, can_be_timed)

    def survey(self) -> _native.Round:
        taken: _native.Round = self.request("survey")
        return taken

    def take_round(self, settings: Settings, counts_gaps: bool = False) -> _native.Round | None:
        taken: _native.Round | None = self.request("take_round", settings, counts_gaps)
        return taken
