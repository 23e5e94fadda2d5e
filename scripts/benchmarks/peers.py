"""One table of launchbench beside other tools, from their published packages."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.commands import EIGHT_CASES, ROOT, measure, read_rows, timed

Column = tuple[dict[str, float], float]

PEERS = {
    "NVBench": ["nvbench"],
    "NVBench, quickest": ["nvbench", "--stopping-criterion", "entropy", "--no-batch"],
    "Triton `do_bench`": ["triton"],
    "CuPy `benchmark`": ["cupy"],
}


def short(name: str) -> str:
    return name.removesuffix("/timer:kernel")


def ours(out: Path) -> Column:
    run = measure(out / "ours", "--filter", EIGHT_CASES)
    print(f"On {run.rows[0]['gpu']}; readings in µs.\n")
    return {short(name): ns for name, ns in run.medians.items()}, run.seconds


def nsight_systems(out: Path) -> Column:
    run = measure(out / "nsys", "profile", "--filter", EIGHT_CASES)
    rows = read_rows(out / "nsys/crosscheck.csv")
    return {short(row["name"]): float(row["nsys_ns"]) for row in rows}, run.seconds


def peer(arguments: list[str]) -> Column:
    command = [sys.executable, "-m", "benchmarks.peer_harnesses", *arguments]
    output, _ = timed(command, ROOT / "scripts")
    readings, seconds = json.loads(output.rpartition("\nreadings")[2].splitlines()[0])
    return readings, seconds


def peers(out: Path) -> None:
    """Needs the packages cuda-bench, triton, torch and cupy; names any tool that does not run."""
    tools: dict[str, Callable[[], Column]] = {"Nsight Systems": partial(nsight_systems, out)}
    tools |= {name: partial(peer, arguments) for name, arguments in PEERS.items()}
    columns = {"launchbench": ours(out)}
    for name, run in tools.items():
        try:
            columns[name] = run()
        except RuntimeError as error:
            print(f"Could not run {name}: {error}\n")

    print("| Case | " + " | ".join(columns) + " |\n|---|" + "--:|" * len(columns))
    for case in columns["launchbench"][0]:
        cells = (f"{readings[case] / 1000:.2f}" for readings, _ in columns.values())
        print(f"| `{case}` | " + " | ".join(cells) + " |")
    print("| wall time, s | " + " | ".join(f"{s:.1f}" for _, s in columns.values()) + " |")
