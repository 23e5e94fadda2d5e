import itertools

import pytest
from programs import strict_json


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
