"""Runs the measuring tests in a fresh process, which hands its results back through a file."""

from __future__ import annotations

import pickle
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import pytest

from launchbench._native import Outcome
from launchbench._pytest_results import Result, Results

HANDOVER_OPTION = "--launchbench-handover"
# It must import what this process does. `python -m pytest` would look in the working folder first.
PROGRAM = """
import sys
sys.path[:] = {path!r}
import pytest
sys.exit(pytest.main())
"""


class Repeat(NamedTuple):
    results: Results
    last_words: str
    """The end of its output, which says why if it measured nothing."""


def hand_over(result: Result, file: Path) -> None:
    """Called before and after each test, so that a crash is put down to the right one."""
    with file.open("ab") as stream:
        pickle.dump(result, stream)


def _handed_over(file: Path) -> Results:
    results: Results = {}
    # A crash may have cut the last entry short.
    with file.open("rb") as stream, suppress(EOFError, pickle.UnpicklingError):
        while True:
            result = pickle.load(stream)
            results[result.key] = result
    return results


def _plugin_options(config: pytest.Config) -> list[str]:
    """For the plugins that were given to `pytest.main`, where they can be imported by name."""
    options = []
    for plugin in config.invocation_params.plugins or ():
        name = plugin.__name__ if isinstance(plugin, ModuleType) else plugin
        if isinstance(name, str) and name != "__main__":
            options += ["-p", name]
    return options


def repeat(config: pytest.Config) -> Repeat:
    with tempfile.TemporaryDirectory(prefix="launchbench-") as scratch:
        file = Path(scratch, "results")
        file.touch()
        program = PROGRAM.format(path=[str(folder) for folder in sys.path])
        options = [f"{HANDOVER_OPTION}={file}", *_plugin_options(config)]
        if config.pluginmanager.has_plugin("cacheprovider"):
            # What --last-failed and --stepwise remember must be the user's own runs.
            options.append(f"--override-ini=cache_dir={scratch}/cache")
        arguments = [str(argument) for argument in config.invocation_params.args]
        done = subprocess.run(
            [sys.executable, "-c", program, *options, *arguments],
            cwd=config.invocation_params.dir,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            check=False,
        )
        results = _handed_over(file)
    for result in results.values():
        if not result.finished:
            result.worsen(Outcome.crashed, f"the test ended pytest with code {done.returncode}")
    return Repeat(results, "\n".join(done.stdout.strip().splitlines()[-5:]))
