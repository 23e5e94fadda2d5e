"""The command line."""

import argparse
import io
import math
import signal
import sys
import time
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from launchbench import _native
from launchbench._native import NoGpuError, UsageError
from launchbench.judge.batch import Batch, default_jobs, find_candidates, judge_batch
from launchbench.judge.court import Court, Rules
from launchbench.judge.verdict import CANNOT_TELL, RIGHT, WRONG, Verdict

EXIT_NOT_ALL_RIGHT = 1
EXIT_BAD_INPUT = 2
EXIT_NO_GPU = 3
EXIT_INTERRUPTED = 130


def _amount(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"takes a number from 0 up, not {text}")
    return float(text)


def _above_zero(text: str) -> float:
    if _amount(text) == 0:
        raise argparse.ArgumentTypeError("takes a number above 0")
    return float(text)


def _whole(text: str, least: int = 0) -> int:
    if not (text.isdecimal() and least <= int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"takes a whole number from {least} up, not {text}")
    return int(text)


def _part(text: str) -> tuple[int, int]:
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise argparse.ArgumentTypeError(f"takes I/N with I from 1 to N, such as 2/8, not {text}")
    return int(number), int(count)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="launchbench-judge",
        description="Says whether each candidate is right, and how much faster than the reference.",
        epilog="It runs the candidates with your rights, and is no sandbox.",
    )
    add = parser.add_argument
    add("--version", action="version", version=f"%(prog)s {_native.version}")
    add("reference", type=Path, metavar="REFERENCE.py")
    add("candidates", type=Path, nargs="+", metavar="CANDIDATE.py|FOLDER")
    add("--out", type=Path, metavar="DIR", help="for the results; give it again to go on")
    add("--part", type=_part, metavar="I/N", help="judge every Nth candidate, from the Ith on")
    add("--rtol", type=_amount, help="the relative error allowed, in place of the types' own")
    add("--atol", type=_amount, default=0, help="an absolute error that is allowed as well")
    add("--seed", type=_whole, default=0, help="for the inputs (default 0)")
    add("--no-widen", action="store_true", help="do not also try signed and wider inputs")
    add("--cold", action="store_true", help="empty the L2 cache before each timed call")
    add(
        "--budget", type=_above_zero, default=0.1, metavar="S", help="for timing each (default 0.1)"
    )
    add(
        "--timeout",
        type=_above_zero,
        default=300,
        metavar="S",
        help="for each step of a candidate, such as compiling (default 300)",
    )
    add(
        "--jobs",
        type=partial(_whole, least=1),
        default=default_jobs(),
        metavar="N",
        help="how many compile at once (default: one for each core, up to 16)",
    )
    return parser


def _batch_of(options: argparse.Namespace) -> Batch:
    if not options.reference.is_file():
        raise UsageError(f"{options.reference} is not a file")
    candidates = find_candidates(options.candidates, options.reference)
    folder = options.out or Path("results") / time.strftime("judge-%Y%m%d-%H%M%S")
    if options.part:
        if options.out is None:
            raise UsageError("--part needs an --out, which all the parts share")
        number, count = options.part
        folder /= f"part-{number}-of-{min(count, len(candidates))}"
        candidates = dict(list(candidates.items())[number - 1 :: count])
    rules = Rules(
        options.rtol, options.atol, options.seed, not options.no_widen, options.cold, options.budget
    )
    return Batch(options.reference, candidates, folder, rules, options.timeout, options.jobs)


def _open_court(batch: Batch) -> Court:
    _native.wait_for_gpus()
    try:
        return Court(batch.reference, batch.rules)
    except (Exception, SystemExit) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise UsageError(f"cannot use the reference {batch.reference}: {cause}") from error


def _print_verdict(verdict: Verdict) -> None:
    print(verdict.line(), flush=True)


def _judge(batch: Batch) -> int:
    if not batch.candidates:
        print("This part has no candidate.")
        return 0
    try:
        verdicts = judge_batch(batch, partial(_open_court, batch), _print_verdict)
    except KeyboardInterrupt:
        _say(f"interrupted; run the same command with --out {_out_of(batch)} to go on")
        return EXIT_INTERRUPTED
    counts = Counter(each.word for each in verdicts)
    print(", ".join(f"{counts[word]} {word}" for word in (RIGHT, WRONG, CANNOT_TELL)) + ".")
    print(f"Results are in {batch.folder}, and what each candidate printed in its folder logs.")
    return 0 if counts[RIGHT] == len(verdicts) else EXIT_NOT_ALL_RIGHT


def _out_of(batch: Batch) -> Path:
    return batch.folder.parent if batch.folder.match("part-*-of-*") else batch.folder


def _say(message: object) -> None:
    print(f"launchbench-judge: {_native.shorten(str(message), 1000)}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    options = _parser().parse_args(arguments)
    # A scheduler ends a job in this way.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _judge(_batch_of(options))
    except NoGpuError as error:
        _say(error)
        return EXIT_NO_GPU
    except (UsageError, OSError) as error:
        _say(error)
        return EXIT_BAD_INPUT
