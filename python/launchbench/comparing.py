"""`compare`: checks rivals against the first, and times them in turns."""

from collections.abc import Mapping
from dataclasses import replace

from launchbench import _native
from launchbench.comparison import Checks, Comparison
from launchbench.measurement import Measurement
from launchbench.measuring import Call, Settings, TimerName, require_amounts, require_callable

ROUNDS = 3
SURVEYED_CALLS = 3
DEFAULT_TOLERANCE = -1.0


def _check(rivals: Mapping[str, Call], settings: Settings, rtol: float, atol: float) -> Checks:
    # NumPy takes longer to import than a measurement takes.
    from launchbench._outputs import difference, outputs_of

    outputs = {name: outputs_of(settings.call_once(call)) for name, call in rivals.items()}
    checks = Checks()
    reference, expected = next(iter(outputs.items()))
    owners: dict[int, str] = {}
    for name, found in outputs.items():
        addresses = {each.address for each in found if each.address}
        sharers = sorted(owners[each] for each in addresses & owners.keys())
        owners = dict.fromkeys(addresses, name) | owners
        if not found or not expected:
            checks.unchecked[name] = f"{reference if found else 'it'} returned no array"
        elif cause := difference(found, expected, rtol, atol):
            checks.wrong[name] = f"{cause} as from {reference}"
        elif not any(each.tells_anything for each in expected):
            checks.unchecked[name] = "the output holds only zeros or NaN; give it other inputs"
        elif sharers and settings.prepare is None:
            checks.unchecked[name] = (
                f"its array already held the answer of {sharers[0]}; clear it in prepare="
            )
    return checks


def _has_gaps(call: Call, settings: Settings) -> bool:
    kernels = settings.take_round(call, samples=SURVEYED_CALLS).kernels
    return sum(each.launches for each in kernels) > 1


def compare(
    rivals: Mapping[str, Call],
    *,
    timer: TimerName = "kernel",
    cold: bool = False,
    prepare: Call | None = None,
    bytes: float = 0,
    flops: float = 0,
    budget_s: float = 0.1,
    stream: object = None,
    rtol: float | None = None,
    atol: float | None = None,
) -> Comparison:
    """Ranks functions that do the same job. The arrays that the first returns are the right ones.

    If any launches several operations, all are timed from their first start to their last end. The
    options are those of `measure`, and hold for each rival.
    """
    if not isinstance(rivals, Mapping) or len(rivals) < 2:
        raise ValueError("compare takes two or more rivals, as {'name': function}")
    rivals = {str(name): call for name, call in rivals.items()}
    for name, call in rivals.items():
        require_callable(call, repr(name))
    require_amounts(bytes=bytes, flops=flops, rtol=rtol or 0, atol=atol or 0)
    settings = Settings(timer, cold, prepare, budget_s, stream)

    rtol, atol = (DEFAULT_TOLERANCE if each is None else each for each in (rtol, atol))
    checks = _check(rivals, settings, rtol, atol)
    names = [name for name in rivals if name not in checks.wrong]
    counts_gaps = timer == "kernel" and any(_has_gaps(rivals[name], settings) for name in names)
    each_round = replace(settings, budget_s=budget_s / ROUNDS)
    rounds: dict[str, list[_native.Round]] = {name: [] for name in names}
    for number in range(ROUNDS):
        # Each round starts with another, so that a drift favours none.
        first = number % len(names)
        for name in names[first:] + names[:first]:
            taken = each_round.take_round(rivals[name], counts_gaps)
            taken.record.verified = name not in checks.unchecked
            rounds[name].append(taken)
    # Times with gaps must not be compared with saved ones that have none.
    axes = {"cache": settings.cache} | ({"gaps": "counted"} if counts_gaps else {})
    return Comparison(
        [Measurement(rounds[name], name, axes, bytes, flops) for name in names], checks
    )
