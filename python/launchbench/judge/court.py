"""Holds the reference, and tries one candidate after another against it."""

import contextlib
from dataclasses import dataclass, replace
from pathlib import Path

from launchbench._contest import Contestant, hold_contest
from launchbench._native import Outcome
from launchbench.checking.answer import Tolerances
from launchbench.checking.arrays import Arrays, give_cached_memory_back
from launchbench.checking.choosing import choose_cases
from launchbench.checking.entrant import NO_ARRAY, Entrant, is_out_of_memory
from launchbench.checking.referee import Referee
from launchbench.checking.reference import Reference
from launchbench.checking.rulings import Ruling
from launchbench.comparison import Comparison
from launchbench.judge.remote import EndedError, Worker
from launchbench.judge.sources import Problem, SourceError
from launchbench.judge.verdict import Verdict
from launchbench.measuring import Settings

REFERENCE, CANDIDATE = "the reference", "the candidate"
AS_OPTIONS = {
    " rtol=": " --rtol ",
    " atol=": " --atol ",
    " seed=": " --seed ",
    " widen=False": " --no-widen",
    "; restore an array that it works in with prepare=": "",
    ", or name that stream with stream=": "",
}
NO_KERNELS = {"memcpy", "peer memcpy", "memset"}


@dataclass(frozen=True)
class Rules:
    """All that a verdict depends on, apart from the two files and the machine."""

    rtol: float | None = None
    atol: float = 0
    seed: int = 0
    widen: bool = True
    cold: bool = False
    budget_s: float = 0.1


def _in_options(cause: str) -> str:
    """The remedies are worded for Python."""
    for argument, option in AS_OPTIONS.items():
        cause = cause.replace(argument, option)
    return cause.strip()


def _failed(name: str, fault: str) -> Verdict:
    return Verdict(name, Outcome.failed, _in_options(fault))


def _speed_in(comparison: Comparison) -> str:
    if len(comparison.tied) > 1:
        return "tied"
    return {CANDIDATE: "faster", REFERENCE: "slower", None: "undecided"}[comparison.winner]


def _verdict_of(name: str, comparison: Comparison) -> Verdict:
    if CANDIDATE in comparison.wrong:
        return _failed(name, comparison.wrong[CANDIDATE])
    if REFERENCE in comparison.wrong:
        cause = f"the reference disagrees with itself: {comparison.wrong[REFERENCE]}"
        return Verdict(name, Outcome.skipped, cause)
    ours, theirs = comparison[CANDIDATE], comparison[REFERENCE]
    own = {each.name for each in ours.kernels} - {each.name for each in theirs.kernels} - NO_KERNELS
    metrics = {
        "speedup": theirs.median_ns / ours.median_ns,
        "speedup_low": theirs.ci_low_ns / ours.ci_high_ns,
        "speedup_high": theirs.ci_high_ns / max(ours.ci_low_ns, ours.min_ns),
        "reference_ns": theirs.median_ns,
        "own_kernels": len(own),
    }
    note = _in_options(comparison.unchecked.get(CANDIDATE, ""))
    return Verdict(name, Outcome.measured, note, ours._rounds, metrics, _speed_in(comparison))


class Court:
    def __init__(self, reference: Path, rules: Rules) -> None:
        """What the reference's file raises passes through."""
        self._problem = Problem(reference)
        self._call = self._problem.reference()
        self._rules = rules
        self._settings = Settings("kernel", rules.cold, None, rules.budget_s, None)
        self._convene()

    def try_candidate(self, name: str, worker: Worker) -> Verdict:
        worker.judge = self._judge
        with contextlib.closing(worker):
            try:
                verdict = self._hear(name, worker)
            except EndedError as ended:
                verdict = Verdict(name, ended.outcome, str(ended))
            except (MemoryError, RuntimeError) as error:
                if not is_out_of_memory(error):
                    raise
                verdict = Verdict(name, Outcome.skipped, f"memory ran out: {error}")
        give_cached_memory_back()
        if self._digests_of_the_inputs() != self._digests:
            self._convene()
            return Verdict(name, Outcome.failed, "it writes to memory outside its own arrays")
        return verdict

    def _convene(self) -> None:
        rules = self._rules
        referee = Referee(Reference(self._call, None), Tolerances(rules.rtol, rules.atol))
        self._referee = referee
        choose_cases(referee, self._problem.inputs, rules.seed, rules.widen)
        self._reference = Entrant(
            self._call, referee.cases, referee.brief, referee.judge, self._settings
        )
        self._reference.check()
        if fault := self._reference.standing().wrong:
            raise SourceError(f"it fails the checks itself: {fault}")
        self._digests = self._digests_of_the_inputs()
        give_cached_memory_back()

    def _digests_of_the_inputs(self) -> list[int]:
        """Workers read these copies in place."""
        copies = (case.values.copies for case in self._referee.cases)
        return [array.memory.digest() for each in copies for array in each.values()]

    def _judge(self, number: int, outputs: Arrays) -> Ruling:
        ruling = self._referee.judge(number, outputs)
        give_cached_memory_back()
        return ruling

    def _hear(self, name: str, worker: Worker) -> Verdict:
        loading_s = worker.seconds_of_loading()
        values = [case.values for case in self._referee.cases]
        # Addresses mean nothing in another process.
        brief = replace(self._referee.brief, untouchable=[], weights=[])
        first_call_s = worker.request("enter", values, brief, self._settings)
        worker.request("check")
        standing = worker.standing()
        # In a contest that is no open question, as it is for a closure that fills an array.
        if standing.unchecked == NO_ARRAY:
            return Verdict(name, Outcome.failed, NO_ARRAY)
        if standing.wrong:
            return _failed(name, standing.wrong)
        entrants: dict[str, Contestant] = {REFERENCE: self._reference, CANDIDATE: worker}
        verdict = _verdict_of(name, hold_contest(entrants, self._settings, has_inputs=True))
        verdict.metrics["compile_s"] = loading_s + first_call_s
        return verdict
