"""How soon a large trace is read, beside Holistic Trace Analysis."""

import gzip
import importlib.util
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from benchmarks.commands import LAUNCHBENCH

SIZES_MB = (100, 300, 1000)
# Its account of the GPU's time and its table of kernels, which advise gives too.
PEER = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
analysis.get_temporal_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
"""
_IDS = ("correlation", "External id", "external id", "Python id", "Python parent id")
_IDS_IN_A_COPY = 10**7

Event = dict[str, Any]


def _in_copy(event: Event, copy: int, length_us: int, steps: int) -> Event:
    moved = event | {"ts": event["ts"] + copy * length_us}
    if "args" in event:
        ids = {name: event["args"][name] for name in _IDS if event["args"].get(name)}
        moved["args"] = event["args"] | {
            name: at + copy * _IDS_IN_A_COPY for name, at in ids.items()
        }
    if step := re.fullmatch(r"ProfilerStep#(\d+)", event["name"]):
        moved["name"] = f"ProfilerStep#{int(step[1]) + copy * steps}"
    return moved


def _write_repeated(document: dict[str, Any], size_mb: int, path: Path) -> None:
    """The trace again and again, as a longer run of the same program would give."""
    events = [each for each in document["traceEvents"] if each["ph"] != "M"]
    # The profiler's own span and marks can lie well outside the program's work.
    work = [each for each in events if each["ph"] == "X" and each.get("cat") != "Trace"]
    end_us = max(each["ts"] + each["dur"] for each in work)
    length_us = int(end_us - min(each["ts"] for each in work)) + 1
    steps = len({each["name"] for each in events if each["name"].startswith("ProfilerStep#")})
    with path.open("w", encoding="utf-8") as file:
        facts = {name: value for name, value in document.items() if name != "traceEvents"}
        file.write(json.dumps(facts, indent=1).removesuffix("}") + ', "traceEvents": [\n')
        copy = 0
        while file.tell() < size_mb * 1e6:
            lines = (json.dumps(_in_copy(each, copy, length_us, steps)) for each in events)
            file.write(",\n" * bool(copy) + ",\n".join(lines))
            copy += 1
        file.write("\n]}")


def _seconds_and_megabytes(command: Sequence[object]) -> str:
    start = time.perf_counter()
    process = subprocess.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        return "failed,"
    return f"{time.perf_counter() - start:.2f},{usage.ru_maxrss * 1024 / 1e6:.0f}"


def traces(out: Path, trace: Path) -> None:
    """Reads a PyTorch trace repeated up to 1 GB, beside Holistic Trace Analysis; needs no GPU."""
    with (gzip.open if trace.suffix == ".gz" else open)(trace, "rb") as file:
        document = json.load(file)
    if not importlib.util.find_spec("hta"):
        raise RuntimeError("it needs the package HolisticTraceAnalysis")
    folder = out / "trace"
    folder.mkdir(parents=True)
    print("trace_mb,advise_s,advise_mb,hta_s,hta_mb")
    for size_mb in SIZES_MB:
        path = folder / "trace.json"
        _write_repeated(document, size_mb, path)
        ours = [LAUNCHBENCH, "advise", "--from", path, "--out", out / str(size_mb)]
        figures = [
            _seconds_and_megabytes(each) for each in (ours, [sys.executable, "-c", PEER, folder])
        ]
        print(f"{path.stat().st_size / 1e6:.0f},{','.join(figures)}", flush=True)
        path.unlink()
