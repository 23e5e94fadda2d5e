import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks import gate, peers, standalone, targets

STUDIES = {
    study.__name__: study
    for study in (
        peers.peers,
        targets.speed,
        targets.overhead,
        standalone.standalone,
        targets.tuning,
        targets.large,
        targets.order,
        targets.intervals,
        targets.cold,
        targets.scale,
        gate.gate,
        gate.power,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        description="\n".join(f"{name:<10} {study.__doc__}" for name, study in STUDIES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("studies", nargs="+", choices=STUDIES, metavar="STUDY")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the runs there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.studies:
            try:
                STUDIES[name]((options.keep or Path(scratch)).resolve() / name)
            except (RuntimeError, FileNotFoundError) as error:
                sys.exit(f"{name}: {error}")


main()
