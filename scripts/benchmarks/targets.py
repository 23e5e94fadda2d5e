"""The harness's own speed and accuracy. Each function prints figures; none asserts."""

import csv
import itertools
import json
import resource
import statistics
from pathlib import Path

from benchmarks.commands import EIGHT_CASES, LAUNCHBENCH, measure, timed

MIXED_CASES = (
    f"{EIGHT_CASES}|launch/overhead|event/timing/us:10/|graph/replay/.*/nodes:10/"
    "|sync/mode/mode:(spin|block)/wait:stream/us:100/|transfer/copy/.*pinned/bytes:1048576/"
)
RUNS = 10


def speed(out: Path) -> None:
    """Wall time of whole commands."""
    eight = [measure(out / f"eight{i}", "--filter", EIGHT_CASES).seconds for i in range(3)]
    print(f"eight cases, three repetitions: {statistics.median(eight):.2f} s")
    few, many = (
        measure(out / f"n{count}", "--filter", "layout:1x32", "--axis", f"n=1:{count}:+1").seconds
        for count in (1, 101)
    )
    print(f"one more short case, per repetition: {(many - few) / 300 * 1000:.1f} ms")
    print(f"--quick: {measure(out / 'quick', '--quick').seconds:.1f} s")


def overhead(out: Path) -> None:
    """The harness against a bare loop, paired within each of 20 processes."""
    measure(out, "--filter", "overhead/cost:(enqueue|round_trip)|stream_kind", "--repetitions", 20)
    pairs: dict[str, list[tuple[float, float]]] = {}
    for entry in map(json.loads, (out / "journal.jsonl").read_text().splitlines()):
        record = entry.get("record", {"metrics": {}})
        if bare := record["metrics"].get("bare_loop_ns"):
            pairs.setdefault(entry["case"], []).append(
                (statistics.median(record["samples_ns"]), bare)
            )
    for case, both in pairs.items():
        excess = statistics.median(ours - bare for ours, bare in both)
        loop = statistics.median(bare for _, bare in both)
        print(f"{case}: {excess:+.0f} ns on a bare loop of {loop:.0f} ns")


def tuning(out: Path) -> None:
    """Five sweeps of 32 block sizes, and one with a variant planted 5% slower."""
    sweep = ["tune", "examples/tune/saxpy.cu", "--args", "n, 2.0, in[n], inout[n]"]
    sweep += ["--axis", "n=3Mi", "--block", "32:1024:+32", "--grid", "ceil(n/block.x)"]
    planted = ["tune", "tests/fixtures/known_length.cu", "--args", "out[1]", "--block", "1"]
    planted += ["--grid", "1", "--axis", "NS=9300,9800", "--axis", "COPY=1:3:+1", "-DNS", "-DCOPY"]
    for name, arguments, axis in (("saxpy", sweep, "block"), ("planted", planted, "NS")):
        for i in range(5):
            run = measure(out / f"{name}{i}", *arguments)
            tied = [row[axis] for row in run.rows if row["tied_for_best"] == "1"]
            print(f"{name}: {run.seconds:.2f} s; best {min(run.medians.values())} ns; tied {tied}")


def intervals(out: Path) -> None:
    """How often the intervals of two runs overlap, and how well kernel medians repeat."""
    runs = [measure(out / f"mixed{i}", "--filter", MIXED_CASES).rows for i in range(RUNS)]
    overlaps: dict[str, list[bool]] = {"GPU clock": [], "host clock": []}
    repeats = []
    for first, second in itertools.combinations(runs, 2):
        for a, b in zip(first, second, strict=True):
            low = max(float(a["ci_low_ns"]), float(b["ci_low_ns"]))
            high = min(float(a["ci_high_ns"]), float(b["ci_high_ns"]))
            clock = "host clock" if a["timer"] in ("host", "enqueue") else "GPU clock"
            overlaps[clock].append(low <= high)
            if a["timer"] == "kernel":
                x, y = float(a["median_ns"]), float(b["median_ns"])
                repeats.append(abs(x - y) <= max(64, 0.01 * min(x, y)))
    print(f"{len(runs[0])} cases in {RUNS} runs")
    for clock, results in overlaps.items():
        print(f"intervals overlap, {clock}: {sum(results)} of {len(results)} pairs")
    print(f"kernel medians within 1% or 64 ns: {sum(repeats)} of {len(repeats)} pairs")


def cold(out: Path) -> None:
    """A cold cache, against Nsight Compute with its own flush."""
    for count in (1 << 20, 1 << 22, 1 << 24):
        case = f"kernel/add/impl:plain/n:{count}/cache:"
        (ours,) = measure(out / f"cold{count}", "--filter", case + "cold").medians.values()
        ncu = ["ncu", "--clock-control", "none", "--cache-control", "all", "--csv"]
        ncu += ["--metrics", "gpu__time_duration.sum", "--kernel-name", "add_plain_kernel"]
        selection = ["--filter", case + "warm", "--repetitions", "1", "--out", out / f"ncu{count}"]
        output, _ = timed([*ncu, LAUNCHBENCH, *selection])
        table = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
        theirs = statistics.median(float(row["Metric Value"].replace(",", "")) for row in table)
        print(f"{count} floats: {ours:.0f} ns; ncu {theirs:.0f} ns; {ours / theirs - 1:+.1%}")


def scale(out: Path) -> None:
    """The supervisor's time and memory as the cases grow. Needs no GPU."""
    for count in (1000, 10000):
        selection = ["--filter", "host/add", "--axis", f"n=1:{count}:+1", "--budget", "0.003"]
        seconds = measure(out / f"cases{count}", *selection).seconds
        peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
        print(
            f"{count} cases, three repetitions: {seconds:.1f} s; largest process {peak_mb:.0f} MB"
        )


def large(out: Path) -> None:
    """What `tune` takes over 8 GiB of arguments, in all and for each worker that times them."""
    sweep = [
        "tune",
        "examples/tune/saxpy.cu",
        "--args",
        "n, 2.0, in[n], inout[n]",
        "--axis",
        "n=1Gi",
    ]
    sweep += ["--block", "256,512", "--grid", "ceil(n/block.x)"]
    seconds = {
        count: measure(out / str(count), *sweep, "--repetitions", count).seconds for count in (1, 3)
    }
    print(f"8 GiB, two configurations: {seconds[3]:.1f} s with three repetitions")
    print(f"One more worker: {(seconds[3] - seconds[1]) / 2:.2f} s")


def order(out: Path) -> None:
    """Whether a problem's time in `tune` depends on the problems before it."""
    sweep = ["tune", "examples/tune/saxpy.cu", "--args", "n, 2.0, in[n], inout[n]", "--block", 256]
    sweep += ["--grid", "ceil(n/block.x)", "--repetitions", 1]
    orders = ["64Ki,1Mi,3Mi,16Mi", "16Mi,3Mi,1Mi,64Ki", "1Mi", "3Mi"]
    runs = [measure(out / sizes, *sweep, "--axis", f"n={sizes}").medians for sizes in orders]
    for name in runs[0]:
        times = [run[name] for run in runs if name in run]
        print(f"{name}: {times} ns, {max(times) / min(times) - 1:.1%} apart")
