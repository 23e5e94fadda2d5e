"""Files for `launchbench-judge` that need no GPU: NumPy's arrays, and made-up times."""

import os
import sys

from programs import BUILD, NO_GPU, ROOT

ENVIRONMENT = {
    **NO_GPU,
    "PYTHONPATH": os.pathsep.join([str(BUILD / "python"), str(ROOT / "tests/python")]),
}
# The court asks for a GPU before it loads the reference, so this must come first.
COMMAND = [
    sys.executable,
    "-c",
    "import made_up, sys; made_up.install_for_good();"
    "from launchbench.judge.cli import main; sys.exit(main())",
]
HEAD = "import os, sys, time, made_up, numpy as np\nmade_up.install_for_good()\n"
REFERENCE = f"""{HEAD}
class Model:
    def __init__(self, width):
        self.bias = np.random.random(width)
    def __call__(self, x):
        return made_up.timed(4000, lambda: np.maximum(x, 0) + self.bias, name="theirs")()

def get_inputs():
    return [np.random.random((20, 30))]

def get_init_inputs():
    return [30]
"""


def candidate(body, ns=2000, kernel="own", before=""):
    return f"""{HEAD}{before}
class ModelNew:
    def __init__(self, width):
        self.bias = np.random.random(width)
    def __call__(self, x):
        return made_up.timed({ns}, lambda: {body}, name="{kernel}")()
"""


RIGHT = "x * (x > 0) + self.bias"


def write_batch(folder, **candidates):
    (folder / "reference.py").write_text(REFERENCE)
    (folder / "candidates").mkdir(exist_ok=True)
    for name, text in candidates.items():
        (folder / f"candidates/{name}.py").write_text(text)
