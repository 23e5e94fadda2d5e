"""Compiles several candidates side by side, before any of them is timed.

That happens in workers which only fill the compilers' caches and are then thrown away. So nothing
else uses the GPU while a candidate autotunes or is timed.
"""

import contextlib
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from launchbench._native import Outcome
from launchbench.judge.remote import EndedError, Worker
from launchbench.judge.verdict import Verdict
from launchbench.judge.worker import Orders


def _compile(name: str, worker: Worker, seed: int) -> Verdict | None:
    has_loaded = False
    try:
        worker.seconds_of_loading()
        has_loaded = True
        worker.request("compile", seed)
    except EndedError as ended:
        # Anything else may be due to its neighbours, as a lack of memory is.
        is_final = ended.outcome == Outcome.timeout or (
            ended.outcome == Outcome.failed and not has_loaded
        )
        if is_final:
            return Verdict(name, ended.outcome, str(ended))
    finally:
        worker.close()
    return None


def compile_ahead(
    candidates: Mapping[str, Orders], seed: int, timeout_s: float
) -> dict[str, Verdict]:
    """Gives the verdicts of those that need no further try."""
    # On Ctrl-C the workers are closed first, which ends the threads.
    with ThreadPoolExecutor(len(candidates)) as threads, contextlib.ExitStack() as workers:
        futures = {}
        for name, orders in candidates.items():
            worker = workers.enter_context(contextlib.closing(Worker(orders, timeout_s)))
            futures[name] = threads.submit(_compile, name, worker, seed)
        return {name: verdict for name, each in futures.items() if (verdict := each.result())}
