"""Scores the obstacles that `launchbench advise` names, and then really captures each step."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks.commands import LAUNCHBENCH, timed
from benchmarks.obstacle_programs import CLEAN, LOOP, PLANTED, mended, planted_lines, source_of

WARM_UP_STEPS = 3
STEPS = 6


def _named_lines(name: str, out: Path) -> set[int]:
    script = out / f"{name}.py"
    script.write_text(source_of(name) + LOOP)
    timed([LAUNCHBENCH, "advise", "--out", out / name, "--", sys.executable, script])
    (process,) = json.loads((out / name / "advice.json").read_text())["processes"]
    return {each["line"] for each in process["obstacles"]}


def _results(source: str, in_a_graph: bool) -> list[float]:
    import torch

    program: dict[str, Any] = {}
    results = []
    # A capture needs a warm-up off the default stream.
    with torch.cuda.stream(torch.cuda.Stream()):
        exec(source, program)
        graph = torch.cuda.CUDAGraph()
        for n in range(STEPS):
            program["number"].fill_(n)
            if not in_a_graph or n < WARM_UP_STEPS:
                result = program["step"](n)
            else:
                if n == WARM_UP_STEPS:
                    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                        result = program["step"](n)
                graph.replay()
            results.append(result.item())
    return results


def _replays_rightly(source: str) -> bool:
    import numpy as np

    try:
        return bool(np.allclose(_results(source, True), _results(source, False), rtol=1e-5, atol=0))
    except RuntimeError as error:
        print(error, file=sys.stderr)
        return False


def obstacles(out: Path) -> None:
    """20 steps with planted obstacles to a graph, and 10 with none. Needs torch."""
    out.mkdir(parents=True)
    names = [*PLANTED, *CLEAN]
    # No time is read, so they may share the GPU.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        named = list(pool.map(lambda name: _named_lines(name, out), names))
    print("program,planted_lines,of_those_named,other_lines_named,replays_when_mended")
    for name, lines in zip(names, named, strict=True):
        source = source_of(name)
        planted = planted_lines(source)
        cells = [len(planted), len(planted & lines), len(lines - planted)]
        print(name, *cells, int(_replays_rightly(mended(source))), sep=",", flush=True)
