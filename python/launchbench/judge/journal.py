"""The verdicts so far, one to a line, so that a run that was ended can go on."""

import fcntl
import json
from pathlib import Path

from launchbench._native import Outcome, Round, UsageError
from launchbench.judge.verdict import Verdict

FILE_NAME = "judged.jsonl"
FORMAT_VERSION = 1


def _verdict_from(entry: dict[str, object]) -> Verdict:
    match entry:
        case {
            "candidate": str(candidate),
            "outcome": str(outcome),
            "note": str(note),
            "rounds": list(rounds),
            "metrics": dict(metrics),
            "speed": str(speed),
        }:
            taken = [Round.from_json(json.dumps(each)) for each in rounds]
            verdict = Verdict(candidate, Outcome[outcome], note, taken, metrics, speed)
            # These raise for what is missing.
            verdict.line()
            verdict.row("")
            return verdict
    raise ValueError("it is not a verdict")


def _is_cut_short(line: bytes) -> bool:
    """A run that was killed may have left half a line."""
    if line.endswith(b"\n"):
        return False
    try:
        json.loads(line)
    except (RecursionError, ValueError):
        return True
    return False


class Journal:
    """Each verdict has a key, which stands for all that it depends on."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        self._file = self._path.open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"another run is using {folder}") from None
        self.verdicts: dict[str, Verdict] = {}
        self._file.seek(0)
        lines = self._file.read().splitlines(keepends=True)
        if lines and _is_cut_short(lines[-1]):
            lines.pop()
        self._read(lines)
        self._file.truncate(sum(map(len, lines)))
        if not lines:
            self._append({"judged": FORMAT_VERSION})
        elif not lines[-1].endswith(b"\n"):
            self._file.write(b"\n")

    def close(self) -> None:
        self._file.close()

    def add(self, key: str, verdict: Verdict) -> None:
        self.verdicts[key] = verdict
        self._append(
            {
                "key": key,
                "candidate": verdict.candidate,
                "outcome": verdict.outcome.name,
                "note": verdict.note,
                "rounds": [json.loads(each.to_json()) for each in verdict.rounds],
                "metrics": verdict.metrics,
                "speed": verdict.speed,
            }
        )

    def _append(self, entry: dict[str, object]) -> None:
        self._file.write(json.dumps(entry).encode() + b"\n")
        self._file.flush()

    def _read(self, lines: list[bytes]) -> None:
        for number, line in enumerate(lines, 1):
            try:
                entry = json.loads(line) if line.strip() else None
                if number == 1 and entry["judged"] != FORMAT_VERSION:  # type: ignore[index]
                    raise ValueError(f"this reads format version {FORMAT_VERSION}")
                if number > 1 and entry is not None:
                    self.verdicts[str(entry["key"])] = _verdict_from(entry)
            except (KeyError, RecursionError, RuntimeError, TypeError, ValueError) as error:
                raise UsageError(
                    f"line {number} of {self._path} cannot be read ({type(error).__name__}: "
                    f"{error}); delete that line, or give another --out"
                ) from None
