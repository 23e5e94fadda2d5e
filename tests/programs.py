"""Runs the built programs, and reads what they leave."""

import csv
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("LAUNCHBENCH_BUILD", "build")
LAUNCHBENCH = BUILD / "bin/launchbench"
FAULTY = BUILD / "bin/launchbench_faulty"
PRETEND = BUILD / "tests/pretend"
PRETEND_PROGRAM = PRETEND / "launchbench_pretend_program"


def configured(variable):
    return re.search(rf"^{variable}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


# With these CMake options, ccache has most of a second build's objects already.
AS_THE_MAIN_BUILD = [
    "-DCMAKE_BUILD_TYPE=Release",
    f"-DLAUNCHBENCH_WERROR={configured('LAUNCHBENCH_WERROR')}",
]
NVCC = configured("CMAKE_CUDA_COMPILER")
CUDA_MAJOR = int(
    re.search(r"release (\d+)", subprocess.check_output([NVCC, "--version"], text=True))[1]
)
DATA = ROOT / "tests/data"
OF_0_2_0 = DATA / "advised"
WITH_THE_MODULE = os.environ | {"PYTHONPATH": str(BUILD / "python")}
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def toolkit_has(header):
    toolkit = Path(NVCC).resolve().parent.parent
    return any([*toolkit.glob(f"include/{header}"), *toolkit.glob(f"targets/*/include/{header}")])


def strict_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def tool(name):
    bundled = sorted(Path("/opt/nvidia").glob(f"nsight-*/*/host/target-linux-*/{name}"))
    return shutil.which(name) or (bundled[-1] if bundled else pytest.skip(f"needs {name}"))


def sanitizer(check):
    return [tool("compute-sanitizer"), "--tool", check, "--error-exitcode", 9]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def rows(self):
        return read_csv(self.folder / "results.csv")

    @property
    def json(self):
        return strict_json((self.folder / "results.json").read_text(encoding="utf-8"))

    @property
    def words(self):
        """Standard output without its line wrapping."""
        return " ".join(self.stdout.split())

    def by(self, *columns):
        return {",".join(row[column] for column in columns): row for row in self.rows}

    def medians(self, *columns):
        rows = self.by(*columns).items()
        return {key: float(row["median_ns"]) for key, row in rows if row["median_ns"]}

    def expect(self, code):
        assert self.code == code, self.stderr + self.stdout
        return self


@dataclass
class Program:
    path: Path
    folder: Path
    sanitized: bool = False

    def __call__(self, *arguments, env=None, under=(), out=None, **options):
        command = [*under, self.path, *arguments, *(["--out", out] if out else [])]
        done = subprocess.run(
            [str(word) for word in command],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            timeout=900,
            check=False,
            **options,
        )
        return Finished(done.returncode, done.stdout, done.stderr, self.folder / (out or ""))

    def run(self, *arguments, under=(), small=(), **options):
        """Measures into a new folder. A sanitized program also does so under each check, with the
        axes in `small`: the sanitizer slows a launch a hundredfold, and racecheck more."""

        def into_new_folder(tools, *more):
            out = tempfile.mkdtemp(dir=self.folder)
            return self(*arguments, *more, out=out, under=tools, **options)

        def checked(check):
            return into_new_folder(sanitizer(check), *(f"--axis={axis}" for axis in small))

        with ThreadPoolExecutor() as pool:
            checks = list(pool.map(checked, ["memcheck", "racecheck"] if self.sanitized else []))
        # Last, so that the files which the test reads are this run's.
        plain = into_new_folder(under)
        for result in checks:
            assert "SUMMARY: 0 " in result.expect(plain.code).stdout
        return plain

    def once(self, pattern, *arguments, **options):
        return self.run("--filter", pattern, "--repetitions", 1, *arguments, **options)

    def start(self, *arguments, env=None):
        return subprocess.Popen(
            [str(word) for word in (self.path, *arguments)],
            cwd=self.folder,
            env={**os.environ, **(env or {})},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
