"""`compare`: checks rivals against a reference, and times them in turns."""

from collections.abc import Callable, Mapping

from launchbench.comparison import Comparison
from launchbench.measuring import Call, Settings, TimerName, require_amounts, require_callable

Rival = Callable[..., object]


def compare(
    rivals: Mapping[str, Rival],
    *,
    inputs: Call | None = None,
    reference: Rival | None = None,
    gradients: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    seed: int = 0,
    widen: bool = True,
    time_wrong: bool = False,
    timer: TimerName = "kernel",
    cold: bool = False,
    prepare: Call | None = None,
    bytes: float = 0,
    flops: float = 0,
    budget_s: float = 0.1,
    stream: object = None,
    sustained: bool = True,
) -> Comparison:
    """Ranks functions that do the same job, and checks every call that it times.

    `inputs` returns new arguments for a call; without it, the rivals take none. The right outputs
    are those of `reference`, which is not timed, or else of the first rival. `gradients` adds the
    backward pass. `seed` is for `inputs`, and `widen` also tries signed and wider values.
    `time_wrong` times the wrong rivals too. The options from `timer` on are those of `measure`.
    """
    # NumPy takes longer to import than a measurement takes.
    from launchbench._contest import hold_contest
    from launchbench.checking.answer import Tolerances
    from launchbench.checking.choosing import choose_cases
    from launchbench.checking.entrant import Entrant
    from launchbench.checking.referee import Referee
    from launchbench.checking.reference import Reference

    if not isinstance(rivals, Mapping) or len(rivals) < (1 if reference else 2):
        raise ValueError(
            "compare takes two or more rivals, as {'name': function}, or one and a reference="
        )
    rivals = {str(name): call for name, call in rivals.items()}
    for name, call in rivals.items():
        require_callable(call, repr(name))
    for name, given in (("inputs", inputs), ("reference", reference)):
        if given is not None:
            require_callable(given, name)
    require_amounts(bytes=bytes, flops=flops, rtol=rtol or 0, atol=atol or 0)
    if not isinstance(seed, int) or seed < 0:
        raise ValueError(f"seed must be a whole number from 0 up, not {seed!r}")
    settings = Settings(timer, cold, prepare, budget_s, stream)
    first = next(iter(rivals))
    if gradients:
        if inputs is None:
            raise ValueError("gradients=True needs inputs=, to know what they are taken for")
        from launchbench.checking.gradients import with_backward, with_sources

        inputs = with_sources(inputs)
        rivals = {
            name: with_backward(call, is_the_reference=name == first and reference is None)
            for name, call in rivals.items()
        }
        reference = reference and with_backward(reference, is_the_reference=True)

    referee = Referee(Reference(reference or rivals[first], prepare), Tolerances(rtol, atol or 0))
    try:
        choose_cases(referee, inputs, seed, widen)
        entrants = {
            name: Entrant(call, referee.cases, referee.brief, referee.judge, settings, time_wrong)
            for name, call in rivals.items()
        }
        if reference is not None:
            referee.take_types_from(entrants[first].first_outputs())
        for entrant in entrants.values():
            entrant.check()
            if spoiling := referee.take_spoiling():
                entrant.disqualify(spoiling, can_be_timed=False)
        return hold_contest(
            entrants,
            settings,
            has_inputs=inputs is not None,
            time_wrong=time_wrong,
            sustained=sustained,
            bytes=bytes,
            flops=flops,
        )
    finally:
        referee.restore()
