"""Scores the cause that `launchbench advise` names first for slow steps that were planted."""

import json
import sys
from pathlib import Path

from benchmarks.advice import WHEN_TOLD
from benchmarks.advice_runs import Run, import_side_by_side
from benchmarks.commands import LAUNCHBENCH

PROGRAM = """\
import gc, time
import torch, triton
import triton.language as tl
from torch import nn

@triton.jit
def add(x, amount: tl.constexpr):
    tl.store(x, tl.load(x) + amount)

class Batches(torch.utils.data.Dataset):
    def __len__(self):
        return 1000
    def __getitem__(self, index):
        time.sleep(0.04)
        return 0

model = nn.Sequential(*(nn.Linear(1024, 1024) for _ in range(12))).cuda()
x = torch.randn(256, 1024, device="cuda")
{setup}
with torch.no_grad():
    for n in range(200):
        model(x).sum().item()
        if n % 40 == 30:
            {slow}
print(0)
"""
UNUSED_OPERATORS = "torch.erfinv, torch.lgamma, torch.frexp, torch.sort, torch.median"
# The cause, what it needs beforehand, and what makes the step slow.
PLANTED = {
    "loader": (
        "input",
        "loader = torch.utils.data.DataLoader(Batches(), num_workers=1, persistent_workers=True)",
        "next(iter(loader))",
    ),
    "save": ("checkpoint", "", "torch.save(model.state_dict(), __file__ + '.pt')"),
    "allocate": (
        "allocation",
        "",
        "[torch.empty(1 << 28, device='cuda') for _ in range(4)]; torch.cuda.empty_cache()",
    ),
    "collect": ("garbage_collection", "kept = [[] for _ in range(500_000)]", "gc.collect()"),
    "compile": ("compilation", "add[(1,)](x, 0)", "add[(1,)](x, time.time_ns() % 10**9)"),
    "load": ("loading", f"unused = [{UNUSED_OPERATORS}]", "unused.pop()(x)"),
    "sleep": ("sleep", "", "time.sleep(0.02)"),
    "log": ("host_work", "", "text = ','.join(str(i) for i in range(200_000))"),
    "upload": ("upload", "big = torch.empty(1 << 27, pin_memory=True); big.cuda()", "big.cuda()"),
    "evaluate": (
        "more_work",
        "big = torch.randn(8192, 8192, device='cuda'); big @ big",
        "big @ big",
    ),
}


def slow_causes(out: Path) -> None:
    """Ten loops in which one step in 40 is slow for a known cause. Needs torch and Triton."""
    out.mkdir(parents=True)
    runs = []
    for name, (_, setup, slow) in PLANTED.items():
        script = out / f"slow_{name}.py"
        script.write_text(PROGRAM.format(setup=setup, slow=slow))
        watched = [LAUNCHBENCH, "advise", "--out", out / name, "--"]
        runs.append(Run([*watched, sys.executable, WHEN_TOLD, script], out / f"{name}.txt"))
    import_side_by_side(runs)
    print("program,planted,named_first")
    for run, (name, (cause, _, _)) in zip(runs, PLANTED.items(), strict=True):
        run.finish()
        process = json.loads((out / name / "advice.json").read_text())["processes"][0]
        named = [each["cause"] for each in process["run"]["slow_causes"]]
        print(name, cause, "".join(named[:1]), sep=",", flush=True)
