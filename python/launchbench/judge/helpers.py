"""Finds the files beside a source that it relies on, so that editing one voids its verdict."""

import ast
from collections.abc import Iterator
from pathlib import Path

LONGEST_FILE_NAME = 255
SOURCE_SUFFIXES = (".py", ".cu", ".cuh", ".cpp", ".h", ".hpp", ".ptx", ".cubin")


def _module_files(folder: Path, dotted: str) -> Iterator[Path]:
    name = dotted.partition(".")[0]
    if name:
        yield folder / f"{name}.py"
        yield from (folder / name).rglob("*.py")


def _named_in(source: Path) -> Iterator[Path]:
    """What it imports, and what its strings name, such as the .cu file of an extension."""
    try:
        tree = ast.parse(source.read_bytes())
    except (RecursionError, SyntaxError, ValueError):
        return
    folder = source.parent
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                for alias in names:
                    yield from _module_files(folder, alias.name)
            case ast.ImportFrom(str(module)):
                yield from _module_files(folder, module)
            case ast.Constant(str(text)) if text.isprintable() and text.endswith(SOURCE_SUFFIXES):
                if len(text.encode()) <= LONGEST_FILE_NAME:
                    yield folder / text


def helpers_of(source: Path) -> list[Path]:
    source = source.resolve()
    found = {source}
    waiting = [source]
    while waiting:
        for path in _named_in(waiting.pop()):
            if path.is_file() and path.resolve() not in found:
                found.add(path.resolve())
                waiting += [path] if path.suffix == ".py" else []
    return sorted(found - {source})
