"""Takes a batch of candidates through the court, and keeps its folder up to date."""

import contextlib
import hashlib
import os
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from launchbench import _native
from launchbench._native import Outcome, UsageError
from launchbench.judge.ahead import compile_ahead
from launchbench.judge.court import Court, Rules
from launchbench.judge.helpers import helpers_of
from launchbench.judge.journal import FILE_NAME, Journal
from launchbench.judge.remote import Worker, start_importing
from launchbench.judge.verdict import Verdict
from launchbench.judge.worker import Orders
from launchbench.saving import UNFINISHED, plain, save_rows

# Each holds a CUDA context and a set of inputs.
MOST_COMPILING = 16


@dataclass
class Batch:
    reference: Path
    candidates: dict[str, Path]
    folder: Path
    rules: Rules
    timeout_s: float
    jobs: int


def default_jobs() -> int:
    return min(len(os.sched_getaffinity(0)), MOST_COMPILING)


def find_candidates(given: Sequence[Path], reference: Path) -> dict[str, Path]:
    """By name, in the order of the names. A folder gives its Python files, bar the reference."""
    files: dict[Path, Path] = {}
    for path in given:
        if not path.exists():
            raise UsageError(f"{path} does not exist")
        within = [
            each
            for each in (path.glob("*.py") if path.is_dir() else [])
            if not each.name.startswith(("_", ".")) and each.resolve() != reference.resolve()
        ]
        if path.is_dir() and not within:
            raise UsageError(f"{path} holds no Python file to judge")
        files |= {each.resolve(): each.absolute() for each in within or [path]}
    # Namesakes get as much of their folders as tells them apart.
    lengths = dict.fromkeys(files.values(), 1)
    for _ in range(max(len(each.parts) for each in lengths)):
        names = {path: plain("_".join(path.parts[-length:])) for path, length in lengths.items()}
        uses = Counter(names.values())
        if len(uses) == len(names):
            return dict(sorted((name, path) for path, name in names.items()))
        lengths = {path: length + (uses[names[path]] > 1) for path, length in lengths.items()}
    raise UsageError(f"two candidates would both be called {uses.most_common(1)[0][0]}")


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def _contents_of_helpers(*sources: Path) -> list[bytes]:
    return [helper.read_bytes() for source in sources for helper in helpers_of(source)]


class _Run:
    def __init__(self, batch: Batch, journal: Journal, tell: Callable[[Verdict], None]) -> None:
        self._batch = batch
        self._journal = journal
        self._tell = tell
        self._sources = {name: path.read_bytes() for name, path in batch.candidates.items()}
        setting = (batch.reference.read_bytes(), repr(batch.rules).encode())
        self._keys = {
            name: _digest(
                *setting,
                os.fsencode(name),
                source,
                *_contents_of_helpers(batch.reference, batch.candidates[name]),
            )
            for name, source in self._sources.items()
        }

    def verdicts(self) -> list[Verdict]:
        known = self._journal.verdicts
        return [
            known.get(key, Verdict(name, Outcome.skipped, UNFINISHED))
            for name, key in self._keys.items()
        ]

    def judge_the_rest(self, open_court: Callable[[], Court]) -> None:
        waiting = []
        for verdict in self.verdicts():
            # More time or memory may settle these.
            if verdict.outcome in (Outcome.skipped, Outcome.timeout):
                waiting.append(verdict.candidate)
            else:
                self._tell(verdict)
        if not waiting:
            return
        start_importing()
        (self._batch.folder / "logs").mkdir(exist_ok=True)
        if len(waiting) > 1:
            self._judge_in_groups(waiting, open_court())
            return
        # With nothing to compile beside it, the one candidate loads while the reference runs.
        with contextlib.closing(Worker(self._orders(waiting[0]), self._batch.timeout_s)) as worker:
            self._record(open_court().try_candidate(waiting[0], worker))

    def _judge_in_groups(self, names: list[str], court: Court) -> None:
        batch = self._batch
        for first in range(0, len(names), batch.jobs):
            group = {name: self._orders(name) for name in names[first : first + batch.jobs]}
            decided = {}
            if len(group) > 1:
                decided = compile_ahead(group, batch.rules.seed, batch.timeout_s)
            for name, orders in group.items():
                verdict = decided.get(name)
                self._record(verdict or court.try_candidate(name, Worker(orders, batch.timeout_s)))

    def _record(self, verdict: Verdict) -> None:
        self._journal.add(self._keys[verdict.candidate], verdict)
        self._tell(verdict)

    def save(self) -> None:
        if not self._journal.verdicts.keys() & self._keys.values():
            return
        verdicts = self.verdicts()
        rows = [each.row(self._batch.reference.stem) for each in verdicts]
        devices = [each.rounds[0].device for each in verdicts if each.rounds]
        # A run may go on on another node. Each speed-up was still measured on one GPU.
        if len({device.name for device in devices}) == 1:
            del devices[1:]
        for name in ("results.json", "results.csv"):
            (self._batch.folder / name).unlink(missing_ok=True)
        is_complete = all(key in self._journal.verdicts for key in self._keys.values())
        save_rows(rows, devices, self._batch.folder, is_complete)

    def _orders(self, name: str) -> Orders:
        cache = _native.make_cache_folder() or self._batch.folder
        build_folder = cache / "extensions" / _digest(self._sources[name])[:32]
        # PyTorch waits for ever for the lock of a build that was killed.
        for lock in build_folder.glob("*/lock"):
            lock.unlink(missing_ok=True)
        log = self._batch.folder / "logs" / f"{name}.txt"
        return Orders(self._batch.reference, self._batch.candidates[name], log, build_folder)


def judge_batch(
    batch: Batch, open_court: Callable[[], Court], tell: Callable[[Verdict], None]
) -> list[Verdict]:
    """What has been judged is saved, however it ends."""
    if not (batch.folder / FILE_NAME).exists():
        _native.require_no_results(batch.folder)
    batch.folder.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(Journal(batch.folder)) as journal:
        run = _Run(batch, journal, tell)
        try:
            run.judge_the_rest(open_court)
        finally:
            run.save()
        return run.verdicts()
