import made_up
import pytest
from made_up import timed


@pytest.fixture
def judge(monkeypatch):
    """Gives "right", or why the rival is not."""

    def run(reference, rival, **options):
        rivals = {"reference": timed(2000, reference), "rival": timed(1000, rival)}
        result = made_up.install(monkeypatch).compare(rivals, **options)
        assert "reference" not in result.wrong
        if "rival" in result.wrong:
            assert result.winner == "reference"
            return result.wrong["rival"]
        return f"unchecked: {result.unchecked['rival']}" if result.unchecked else "right"

    return run
