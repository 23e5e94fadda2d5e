"""The process of one candidate. It answers each request with a result, an error or a question."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from dataclasses import dataclass
from functools import cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from launchbench import _native
from launchbench.checking.arrays import Arrays
from launchbench.checking.cases import Arguments, Case, Values
from launchbench.checking.entrant import Entrant, is_out_of_memory
from launchbench.checking.referee import Brief
from launchbench.checking.rulings import Ruling
from launchbench.judge.sources import Problem, load_module
from launchbench.measuring import Settings


@dataclass
class Orders:
    reference: Path
    candidate: Path
    log: Path
    build_folder: Path
    """Its own, since many candidates give their extensions the same name."""


@dataclass
class Failure:
    """What a request raised."""

    cause: str
    is_out_of_memory: bool
    has_faulted: bool


class Service:
    """Its methods are the requests. Any other goes to its entrant."""

    def __init__(self, orders: Orders, connection: Connection) -> None:
        self._orders = orders
        self._connection = connection

    def load(self) -> None:
        self._problem = Problem(self._orders.reference)
        self._problem.forget_its_helpers()
        module = load_module(self._orders.candidate, "launchbench_candidate")
        self._call = self._problem.candidate(module)

    def compile(self, seed: int) -> None:
        """Fills the compilers' caches, and no more."""
        # What an autotuner picks while others use the GPU must not be kept.
        os.environ["TORCHINDUCTOR_AUTOTUNE_LOCAL_CACHE"] = "0"
        Arguments.drawn(self._problem.inputs, seed).pass_to(self._call)
        _native.wait_for_gpus()

    def enter(self, values: list[Values], brief: Brief, settings: Settings) -> float:
        """Gives the seconds of its first call, which is where most kernels compile."""
        draw = cache(partial(Arguments.drawn, self._problem.inputs))
        cases = [Case(draw(each.seed_of_arguments), each) for each in values]
        self.entrant = Entrant(self._call, cases, brief, self._ask_for_a_ruling, settings)
        start = time.perf_counter()
        self.entrant.first_outputs()
        return time.perf_counter() - start

    def _ask_for_a_ruling(self, number: int, outputs: Arrays) -> Ruling:
        self._connection.send(("question", (number, outputs)))
        ruling: Ruling = self._connection.recv()
        return ruling


def _failure_of(error: BaseException) -> Failure:
    traceback.print_exception(error)
    sys.stderr.flush()
    try:
        _native.wait_for_gpus()
        has_faulted = False
    except RuntimeError:
        has_faulted = True
    # A compiler's first error says more than the build's last line.
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    telling = [line for line in lines if "error" in line.lower() and "Error building" not in line]
    words = (telling or lines or [""])[0 if telling or has_faulted else -1]
    return Failure(f"{type(error).__name__}: {words}", is_out_of_memory(error), has_faulted)


def _end_with_the_court() -> None:
    court = multiprocessing.parent_process()
    assert court is not None
    court.join()
    os.killpg(0, signal.SIGKILL)


def serve(orders: Orders, connection: Connection) -> None:
    # A group of its own, so that its compilers can be ended with it.
    os.setsid()
    threading.Thread(target=_end_with_the_court, daemon=True).start()
    with orders.log.open("w") as log:
        for stream in (1, 2):
            os.dup2(log.fileno(), stream)
    os.environ["TORCH_EXTENSIONS_DIR"] = str(orders.build_folder)
    service = Service(orders, connection)
    while True:
        name, arguments = connection.recv()
        reply: tuple[str, Any]
        try:
            method = getattr(service if hasattr(service, name) else service.entrant, name)
            reply = ("result", method(*arguments))
        # A candidate may call sys.exit.
        except BaseException as error:
            reply = ("failure", _failure_of(error))
        sys.stdout.flush()
        connection.send(reply)
