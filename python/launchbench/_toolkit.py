"""Tells the compiled code where pip has put NVIDIA's libraries and headers."""

import os
from importlib.machinery import PathFinder
from pathlib import Path


def announce_packaged_toolkit() -> None:
    """Through the environment, so that workers and compilers find them too."""
    spec = PathFinder.find_spec("nvidia")
    parents = (spec.submodule_search_locations if spec else None) or []
    folders = [str(Path(parent) / "cu13") for parent in parents]
    if folders:
        os.environ.setdefault("LAUNCHBENCH_TOOLKIT", os.pathsep.join(folders))
