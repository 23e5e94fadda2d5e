"""Generated results, for tests that need a known truth. No GPU measured these."""

import json
import statistics

import numpy as np


def case(name, times, timer="host", outcome="measured", note="", **metrics):
    row = {"name": name, "family": "/".join(name.split("/")[:2]), "timer": timer}
    row |= {"outcome": outcome, "note": note, "times": list(times), "metrics": metrics}
    if outcome == "measured":
        middle = statistics.median(times)
        half = 4.3 * statistics.stdev(times) / len(times) ** 0.5 if len(times) > 1 else 0
        row |= {
            "median_ns": middle,
            "ci_low_ns": max(0, middle - half),
            "ci_high_ns": middle + half,
        }
        row |= {"min_ns": min(times), "p99_ns": max(times)}
    return row


def noisy(random, level, spread, count):
    return (level * np.exp(random.normal(0, spread, count))).tolist()


def write(folder, cases, gpu="Generated GPU", **context):
    folder.mkdir(parents=True)
    document = {
        "context": {"format_version": 1, "command": "generated", "gpu": {"name": gpu}, **context},
        "benchmarks": [
            {"name": row["name"], "real_time": time} for row in cases for time in row["times"]
        ],
        "summaries": [row for row in cases if row["outcome"] == "measured"],
        "unmeasured": [row for row in cases if row["outcome"] != "measured"],
    }
    (folder / "results.json").write_text(json.dumps(document))
    return folder
