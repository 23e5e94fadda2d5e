"""Imports PyTorch, says "ready", and runs the script in its arguments once it has read a line."""

import importlib
import runpy
import sys

for module in ("torch", "torch._dynamo", "torchvision"):
    importlib.import_module(module)
print("ready", flush=True)
input()
sys.argv = sys.argv[1:]
runpy.run_path(sys.argv[0], run_name="__main__")
