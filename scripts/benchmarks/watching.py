"""What being watched costs a loop of many small kernels.

A virtual machine's core can lose half of its speed for a tenth of a second, which hides a few
percent. So a watched process and a plain one take short turns on one core. Each is stopped between
its turns, so that the recorder's own threads count against the watched one alone.
"""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.advice import MODELS, UNSEEN_MODELS
from benchmarks.commands import LAUNCHBENCH, timed

Command = list[str | Path]

LOOP_IN_TURNS = Path(__file__).with_name("loop_in_turns.cu")
MODEL_IN_TURNS = Path(__file__).with_name("model_in_turns.py")
# Those of examples/advise/loops.cu whose step is mostly calls.
LOOPS = ("launches", "waits", "small_copies", "allocations")
# Two processes of one program differ by about 2%, so fewer pairs could not tell 4% from 5%.
PAIRS = 5
# A model's process takes over a gigabyte.
MODELS_AT_ONCE = 4
# They add up to half a second. The first such stretch also bears what watching costs once.
TURNS = 20
STRETCHES = ("first", "second")


class _Player:
    def __init__(self, command: Command) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, bufsize=1
        )
        self.pid = 0
        """Of the program, which may be the command's child."""

    def _read(self) -> str:
        assert self.process.stdout is not None
        if line := self.process.stdout.readline():
            return str(line)
        raise RuntimeError("a program ended early")

    def wait_until_ready(self) -> None:
        self.pid = int(self._read())
        # This moves only the thread that launches.
        os.sched_setaffinity(self.pid, {max(os.sched_getaffinity(0))})
        os.kill(self.pid, signal.SIGSTOP)

    def take_a_turn(self) -> float:
        assert self.process.stdin is not None
        os.kill(self.pid, signal.SIGCONT)
        self.process.stdin.write("\n")
        step_ns = float(self._read())
        os.kill(self.pid, signal.SIGSTOP)
        return step_ns

    def end(self) -> None:
        assert self.process.stdin is not None
        self.process.stdin.close()
        if self.pid != 0 and self.process.poll() is None:
            os.kill(self.pid, signal.SIGKILL)


def _pair(command: Command, folder: Path) -> tuple[_Player, _Player]:
    return _Player(command), _Player([LAUNCHBENCH, "advise", "--out", folder, "--", *command])


def _mean_steps_ns(pair: tuple[_Player, _Player]) -> list[list[float]]:
    """For each stretch, those of the plain process and of the watched one."""
    for player in pair:
        player.take_a_turn()
    stretches = []
    for _ in STRETCHES:
        turns_ns = [[player.take_a_turn() for player in pair] for _ in range(TURNS)]
        stretches.append(np.mean(turns_ns, axis=0).tolist())
    return stretches


def _print_rows(name: str, pairs: list[tuple[_Player, _Player]]) -> None:
    steps_ns = np.array([_mean_steps_ns(pair) for pair in pairs])
    for index, stretch in enumerate(STRETCHES):
        plain_ns, watched_ns = steps_ns[:, index].T
        ratios = np.percentile(watched_ns / plain_ns, [50, 0, 100])
        cells = [f"{np.median(plain_ns):.0f}", *(f"{ratio:.3f}" for ratio in ratios)]
        print(name, stretch, *cells, sep=",", flush=True)


def _measure(commands: dict[str, Command], out: Path) -> None:
    pairs = {
        name: [_pair(command, out / f"{name}-{number}") for number in range(PAIRS)]
        for name, command in commands.items()
    }
    players = [player for own in pairs.values() for pair in own for player in pair]
    try:
        for player in players:
            player.wait_until_ready()
        for name, own in pairs.items():
            _print_rows(name, own)
    finally:
        # One that was left stopped would hold its memory on the GPU for good.
        for player in players:
            player.end()
    for player in players:
        player.process.wait()


def _measure_loops(out: Path) -> None:
    program = out / "loop_in_turns"
    timed(["nvcc", "-O2", "-g", "-arch=native", "-o", program, LOOP_IN_TURNS])
    _measure({name: [program, name] for name in LOOPS}, out)


def _measure_models(out: Path) -> None:
    models = (*MODELS, *UNSEEN_MODELS)
    for first in range(0, len(models), MODELS_AT_ONCE):
        names = models[first : first + MODELS_AT_ONCE]
        _measure({name: [sys.executable, MODEL_IN_TURNS, name] for name in names}, out)


def watching(out: Path) -> None:
    """Eleven loops, watched and not, in short turns. Needs torchvision and 64 GB of memory."""
    out.mkdir(parents=True)
    print("program,stretch,plain_step_ns,slowed_by,least,most")
    _measure_loops(out)
    _measure_models(out)
