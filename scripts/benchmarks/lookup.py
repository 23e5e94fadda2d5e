"""Scores the lookup by size in best.json, at sizes that were not swept."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.commands import Row, measure

KI = 1024


class Job(NamedTuple):
    options: list[str]
    swept: list[int]
    between: list[int]
    """The lookup's rule was made with these in view."""
    unseen: list[int]


JOBS = {
    "reduce": Job(
        ["--config", "examples/tune/reduce.toml"],
        swept=[64 * KI, 256 * KI, 1024 * KI, 4096 * KI, 16384 * KI],
        between=[120_000, 600_000, 1_900_000, 9_500_000],
        unseen=[90_000, 410_000, 2_900_000, 6_300_000],
    ),
    "transpose": Job(
        [
            *("examples/tune/transpose.cu", "--kernel", "transpose<tile, pad>"),
            *("--args", "in[n*n], out[n*n], n, n"),
            *("--axis=tile=16,32", "--axis=pad=0,1", "--axis=height=4,8,16"),
            *("--block", "tile x height", "--grid", "ceil(n/tile) x ceil(n/tile)"),
        ],
        swept=[512, 1024, 2048, 4096],
        between=[700, 1500, 2800],
        unseen=[850, 1250, 3400],
    ),
    "matmul": Job(
        [
            *("examples/tune/matmul.cu", "--kernel", "matmul_tiled<tile, each, 16>"),
            *("--args", "n, in[n*n], in[n*n], out[n*n]"),
            *("--axis=tile=32,64,128", "--axis=each=2,4,8", "--axis=side=tile/each"),
            *("--where", "side >= 8 && side <= 32"),
            *("--block", "side x side", "--grid", "n/tile x n/tile"),
        ],
        swept=[256, 512, 1024, 2048],
        # The kernel takes only whole tiles.
        between=[384, 640, 1408, 1536],
        unseen=[768, 896, 1152, 1280, 1664, 1792, 1920],
    ),
    "saxpy": Job(
        [
            *("examples/tune/saxpy.cu", "--args", "n, 2.0, in[n], inout[n]"),
            *("--block", "32:1024:*2", "--grid", "ceil(n/block.x)"),
        ],
        swept=[16 * KI, 256 * KI, 4096 * KI],
        between=[],
        unseen=[50_000, 130_000, 700_000, 2_000_000],
    ),
}


def looked_up(best: Mapping[str, Any], n: int) -> str:
    """The name of the case at this size that has the choices which a best.json gives for it."""
    (family,) = best["across_sizes"]
    for entry in family["lookup"]:
        if entry["from"].get("n", n) <= n < entry["below"].get("n", n + 1):
            return re.sub(r"/n:\d+/", f"/n:{n}/", entry["use"]["name"])
    raise RuntimeError(f"the lookup has nothing for n={n}")


def times_at(rows: Sequence[Row], n: int, case: str) -> tuple[float, float]:
    """The nanoseconds of this case, and those of the fastest at its size."""
    timed = [row for row in rows if row["n"] == str(n) and row["outcome"] == "measured"]
    times_ns = {row["name"]: float(row["median_ns"]) for row in timed}
    if case not in times_ns:
        raise RuntimeError(f"{case} was not measured")
    return times_ns[case], min(times_ns.values())


def _tune(out: Path, job: Job, sizes: Sequence[int], *more: str) -> list[Row]:
    axis = f"--axis=n={','.join(map(str, sizes))}"
    return measure(out, "tune", *job.options, axis, "--repetitions=1", *more).rows


def lookup(out: Path) -> None:
    """The choice that best.json gives at 29 sizes that were not swept, against the best there."""
    print("looked_up,unseen,looked_up_ns,best_ns,loss")
    for name, job in JOBS.items():
        _tune(out / name, job, job.swept)
        best = json.loads((out / name / "best.json").read_text())
        # A race would leave a poor choice with only a rough time.
        sizes = sorted(job.between + job.unseen)
        rows = _tune(out / f"{name}_between", job, sizes, "--no-race")
        for n in sizes:
            case = looked_up(best, n)
            chosen_ns, best_ns = times_at(rows, n, case)
            loss = f"{chosen_ns / best_ns - 1:.1%}"
            print(case, n in job.unseen, chosen_ns, best_ns, loss, sep=",", flush=True)
