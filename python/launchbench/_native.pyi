import enum
import os
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

version: str

class NoGpuError(RuntimeError): ...
class UsageError(ValueError): ...

class Timer(enum.Enum):
    kernel = 0
    event = 1
    graph = 2
    enqueue = 3
    host = 4

class Warning(enum.Enum):
    clock_low = 0
    clock_drift = 1
    throttled = 2
    gpu_shared = 3
    two_peaks = 4
    not_converged = 5
    debug_build = 6
    launch_blocking = 7
    tool_attached = 8
    no_cupti = 9
    gate_opened = 10
    cupti_overhead = 11
    stray_work = 12
    partial = 13
    weak_check = 14
    one_data_set = 15
    impossible_rate = 16
    not_warm = 17
    rough = 18
    work_varies = 19

class Outcome(enum.Enum):
    measured = 0
    skipped = 1
    failed = 2
    crashed = 3
    timeout = 4

class KernelTime:
    def __init__(self, name: str, launches: float, median_ns: float) -> None: ...
    @property
    def name(self) -> str: ...
    @property
    def launches(self) -> float: ...
    @property
    def median_ns(self) -> float: ...

class Record:
    timer: Timer
    samples_ns: list[float]
    resolution_ns: float
    verified: bool
    warnings: set[Warning]
    metrics: dict[str, float]

class Device:
    name: str
    uuid: str

class Round:
    record: Record
    kernels: list[KernelTime]
    device: Device

class Row:
    name: str
    median_ns: float
    min_ns: float
    p99_ns: float
    note: str
    warnings: set[Warning]
    metrics: dict[str, float]
    labels: dict[str, str]
    interval: tuple[float, float]

class Ranking:
    order: list[int]
    tied: list[int]

def measure(
    call: Callable[[], object],
    prepare: Callable[[], object] | None,
    timer: Timer,
    cold: bool,
    counts_gaps: bool,
    budget_s: float,
    samples: int,
    stream: int | None,
    settles_after_share: float,
) -> Round: ...
def wait_for_gpus() -> None: ...
def row_of(rounds: Sequence[Round], bytes: float, flops: float) -> Row: ...
def is_slower(row: Row, best: Row) -> bool: ...
def unmeasured_row(outcome: Outcome, timer: Timer, note: str) -> Row: ...
def as_case(row: Row, name: str, axes: Sequence[tuple[str, str]]) -> Row: ...
def as_saved(row: Row, name: str, axes: Sequence[tuple[str, str]]) -> Row: ...
def save(
    rows: Sequence[Row],
    device: Device | None,
    folder: os.PathLike[str],
    command: str,
    complete: bool = True,
) -> None: ...
def require_no_results(folder: os.PathLike[str]) -> None: ...
def rank(rows: Sequence[Row]) -> Ranking: ...
def quantile(values: Sequence[float], fraction: float) -> float: ...
def first_difference(
    found: NDArray[np.float64], expected: NDArray[np.float64], type: str, rtol: float, atol: float
) -> int | None: ...
def advice(warning: Warning) -> str: ...
def is_launch_bound(as_launched_ns: float, on_the_gpu_ns: float) -> bool: ...
def format_duration(ns: float) -> str: ...
def shorten(text: str, width: int) -> str: ...
