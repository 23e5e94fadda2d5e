"""Loads a file in KernelBench's form, or one with a plain function."""

import importlib.util
import inspect
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from launchbench.checking.cases import seeded

# KernelBench's. Both models are made with it, so that they get the same weights.
SEED_OF_WEIGHTS = 42


class SourceError(ValueError):
    """A file lacks what it must define."""


def load_module(path: Path, name: str) -> ModuleType:
    # Triton reads a kernel's source from its file, so the text cannot just be executed.
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise SourceError(f"{path} is not a Python file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(path.resolve().parent))
    spec.loader.exec_module(module)
    return module


def _pytorch_with_a_gpu() -> Any:
    torch = sys.modules.get("torch")
    return torch if torch and torch.cuda.is_available() else None


def _on_the_gpu(whole: Any) -> Any:
    if isinstance(whole, Mapping):
        return {name: _on_the_gpu(part) for name, part in whole.items()}
    if type(whole) in (tuple, list):
        return type(whole)(map(_on_the_gpu, whole))
    return whole.cuda() if getattr(whole, "is_cpu", False) and _pytorch_with_a_gpu() else whole


def _plain_function(module: ModuleType, class_name: str) -> Callable[..., object]:
    if callable(getattr(module, "run", None)):
        return module.run  # type: ignore[no-any-return]
    own = [
        value
        for name, value in vars(module).items()
        if inspect.isfunction(value)
        and value.__module__ == module.__name__
        and not name.startswith(("_", "get_inputs", "get_init_inputs"))
    ]
    if len(own) != 1:
        raise SourceError(f"it needs a class {class_name}, a function run, or just one function")
    return own[0]


class Problem:
    """The reference's file."""

    def __init__(self, path: Path) -> None:
        self._imported_before = set(sys.modules)
        self.module = load_module(path, "launchbench_reference")
        if not callable(getattr(self.module, "get_inputs", None)):
            raise SourceError("it has no function get_inputs")

    def inputs(self) -> object:
        torch = _pytorch_with_a_gpu()
        if torch is None:
            return self.module.get_inputs()
        try:
            # The host takes seconds to draw what the GPU draws in a millisecond.
            with torch.device("cuda"):
                return _on_the_gpu(self.module.get_inputs())
        except (RuntimeError, TypeError):
            # It hands a tensor to NumPy, or has a generator for the host.
            return _on_the_gpu(self.module.get_inputs())

    def _call_of(self, module: ModuleType, class_name: str) -> Callable[..., object]:
        if hasattr(module, class_name):
            call = self._model_of(getattr(module, class_name))
        else:
            call = _plain_function(module, class_name)
        torch = sys.modules.get("torch")
        return torch.no_grad()(call) if torch else call

    def _model_of(self, model_class: Any) -> Callable[..., object]:
        with seeded(SEED_OF_WEIGHTS):
            arguments = _on_the_gpu(getattr(self.module, "get_init_inputs", list)())
        with seeded(SEED_OF_WEIGHTS):
            model = model_class(*arguments)
        if hasattr(model, "cuda") and _pytorch_with_a_gpu():
            model.cuda()
        return model.__call__  # type: ignore[no-any-return]

    def forget_its_helpers(self) -> None:
        """So that a candidate's own files of the same names can be imported."""
        folder = Path(self.module.__file__ or "").resolve().parent
        for name in sys.modules.keys() - self._imported_before - {self.module.__name__}:
            file = vars(sys.modules[name]).get("__file__") if "." not in name else None
            if file and Path(file).resolve().parent == folder:
                del sys.modules[name]

    def reference(self) -> Callable[..., object]:
        return self._call_of(self.module, "Model")

    def candidate(self, module: ModuleType) -> Callable[..., object]:
        return self._call_of(module, "ModelNew")
