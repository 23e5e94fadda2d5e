import itertools
import json
import shutil
import tarfile

import pytest
from programs import DATA, NO_GPU, OF_0_2_0, PRETEND_PROGRAM, strict_json


@pytest.fixture
def advise_on(launchbench, tmp_path):
    """Takes paths, or a trace's bytes. The result has `text`, and `processes` if there are any."""
    numbers = itertools.count()

    def run(*sources, options=(), env=None):
        number = next(numbers)
        if isinstance(sources[0], bytes):
            (tmp_path / f"my trace {number}.json").write_bytes(sources[0])
            sources = [f"my trace {number}.json"]
        done = launchbench("advise", "--from", *sources, *options, out=f"out{number}", env=env)
        done.text = " ".join(done.stderr.split())
        if done.code == 0:
            done.advice = strict_json((done.folder / "advice.json").read_text(encoding="utf-8"))
            done.processes = done.advice["processes"]
            done.process = done.processes[0]
        return done

    return run


@pytest.fixture
def watch(launchbench, tmp_path):
    """Gives the finished command, and each process's entry in advice.json."""

    def run(*deeds, options=(), program=PRETEND_PROGRAM, env=None):
        command = ["advise", "--out", "out", *options, "--", program, *deeds]
        done = launchbench(*command, env=NO_GPU | (env or {}))
        done.stderr = " ".join(done.stderr.split())
        path = tmp_path / "out/advice.json"
        return done, json.loads(path.read_text())["processes"] if path.exists() else []

    return run


@pytest.fixture
def stored(tmp_path):
    """Unpacks a run into a folder, and gives its timeline's path."""

    def unpack(name):
        folder = tmp_path / "run"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        if name.startswith("0.2.0/"):
            shutil.copy(OF_0_2_0 / "costs.json", folder)
            shutil.copytree(OF_0_2_0 / name.partition("/")[2], folder, dirs_exist_ok=True)
            return next(folder.glob("recording-*"))
        with tarfile.open(DATA / f"timeline1/{name}.tar.xz") as archive:
            for member in archive:
                (folder / member.name).write_bytes(archive.extractfile(member).read())
        return next(folder.glob("timeline-*"))

    return unpack


@pytest.fixture
def analyse(launchbench, stored):
    """Of the run with that name, or else of the one that was unpacked last."""

    def run(name=None):
        if name:
            stored(name)
        done = launchbench("advise", "--from", "run", out="out")
        done.text = " ".join(done.stderr.split())
        return done

    return run
