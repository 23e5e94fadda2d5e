"""Chooses the cases that rivals are tried on, by trying the reference on them first."""

from dataclasses import replace

from launchbench import _native
from launchbench._native import Way
from launchbench.checking.answer import Answer
from launchbench.checking.cases import Arguments, Case, MakeInputs
from launchbench.checking.referee import LARGE_BYTES, Referee
from launchbench.checking.widening import Ways, widenings
from launchbench.comparison import NOTHING_RETURNED

DRAWS = 3
REPEATS_OF_THE_REFERENCE = 2


def choose_cases(referee: Referee, inputs: MakeInputs | None, seed: int, widens: bool) -> None:
    """It also fills in the referee's brief."""
    _native.wait_for_gpus()
    if inputs is None:
        first = Case.as_it_stands(Arguments(), None)
    else:
        first = Case.as_it_stands(Arguments.drawn(inputs, seed), seed)
    referee.cases.append(first)
    referee.reference.watch(first, referee.tolerances)
    tells_anything = referee.answer_anew(0).tells_anything
    brief = referee.brief
    brief.weights = [array.addresses for array in referee.reference.weights.arrays.values()]
    brief.doubt = _doubt_about_the_reference(referee)
    if inputs is not None:
        tells_anything |= _draw_more(referee, inputs, seed)
        if widens and not brief.doubt:
            tells_anything |= _widen(referee)
            _poison_pure_inputs(referee)
    if not (tells_anything or brief.doubt):
        brief.doubt = "the output holds only zeros or NaN; give it other inputs"
    if not (brief.doubt or brief.values_vary):
        _find_pure_outputs(referee)


def _doubt_about_the_reference(referee: Referee) -> str:
    first = referee.cases[0]
    if not referee.answer(0).outputs:
        return NOTHING_RETURNED
    if all(referee.gives_the_first_answer(first) for _ in range(REPEATS_OF_THE_REFERENCE)):
        return ""
    doubt = "the reference gives another answer each time, as one with dropout does"
    if first.arguments.are_given:
        return doubt
    return f"{doubt}; if it works in place, restore its inputs in prepare=, or use inputs="


def _add(referee: Referee, case: Case) -> Answer:
    case.state = referee.cases[0].state
    referee.cases.append(case)
    return referee.answer_anew(len(referee.cases) - 1)


def _same_values(one: Case, other: Case) -> bool:
    theirs = other.values.copies
    return all(
        name in theirs and array.memory.digest() == theirs[name].memory.digest()
        for name, array in one.values.copies.items()
    )


def _same_strides(one: Case, other: Case) -> bool:
    theirs = other.arguments.arrays
    return all(a.byte_strides == theirs[n].byte_strides for n, a in one.arguments.arrays.items())


def _draw_more(referee: Referee, inputs: MakeInputs, seed: int) -> bool:
    """Also picks the case that timed calls alternate with. True if any answer tells anything."""
    first = referee.cases[0]
    is_large = sum(each.memory.bytes for each in first.arrays.values()) > LARGE_BYTES
    can_refill = len(first.arrays) == len(first.arguments.arrays)
    tells_anything = False
    for own_seed in range(seed + 1, seed + (2 if is_large else DRAWS)):
        # `inputs` may return the same arrays again, or copies of them.
        referee.restore()
        drawn = Case.as_it_stands(Arguments.drawn(inputs, own_seed), own_seed)
        is_like = first.arguments.is_like(drawn.arguments)
        if is_like and can_refill and _same_values(first, drawn):
            continue
        cases = [drawn]
        is_partner = is_like and not referee.brief.values_vary
        if is_partner and can_refill:
            cases.append(Case(first.arguments, replace(drawn.values, seed_of_arguments=seed)))
            if is_large and _same_strides(first, drawn):
                del cases[0], drawn
        while cases:
            tells_anything |= _add(referee, cases.pop(0)).tells_anything
        if is_partner:
            referee.brief.timed.append(len(referee.cases) - 1)
    return tells_anything


def _varied(case: Case, ways: Ways) -> Case:
    varied = Case(case.arguments, replace(case.values, ways=ways))
    varied.state = case.state
    return varied


def _widen(referee: Referee) -> bool:
    """Adds the boldest widening that the reference accepts. True if there is one."""
    if not referee.reference.takes_any_values:
        return False
    first = referee.cases[0]
    not_finite = referee.answer(0).not_finite
    for ways in widenings(first.values.copies):
        try:
            answer = _add(referee, _varied(first, ways))
            accepts = answer.not_finite <= not_finite and answer.tells_anything
        except (ArithmeticError, AssertionError, RuntimeError, ValueError):
            _native.wait_for_gpus()
            accepts = False
        if accepts:
            if not referee.brief.values_vary:
                referee.brief.timed.append(len(referee.cases) - 1)
            return True
        referee.drop_the_last_case()
    return False


def _poison_pure_inputs(referee: Referee) -> None:
    """Adds a case in which an `out=` argument holds nothing that a rival could build on."""
    first = referee.cases[0]
    pure: Ways = {}
    # An integer may be an index, and poison would send the reference out of bounds.
    for name in sorted(each for each in first.values.changed if first.arrays[each].is_real):
        way: Ways = {name: (Way.poisoned, 0.0)}
        if referee.reference.takes_any_values and referee.gives_the_first_answer(
            _varied(first, way)
        ):
            pure |= way
    if pure:
        _add(referee, _varied(first, pure))


def _find_pure_outputs(referee: Referee) -> None:
    """Of the memory that the reference returns each time, finds what it merely writes.

    That may be poisoned between calls. The rest it also reads, or writes only in part.
    """
    case = referee.cases[0]
    earlier = referee.reference.run(case)
    lasting = [
        array
        for array in referee.reference.run(case).values()
        if array.is_writable and any(array.overlaps(each.addresses) for each in earlier.values())
    ]
    del earlier
    for array in lasting:
        within = [name for name, own in case.arrays.items() if own.overlaps(array.addresses)]
        is_read = any(name not in case.values.changed for name in within)
        if within and (case.arguments.are_given or is_read):
            continue
        kept = array.copy()
        copies = {name: case.values.copies.pop(name) for name in within}
        try:
            array.memory.poison()
            is_pure = referee.gives_the_first_answer(case)
        finally:
            array.memory.load(kept.memory)
        is_whole = all(case.arguments.arrays[name].addresses == array.addresses for name in within)
        if is_pure and is_whole:
            case.values.changed -= copies.keys()
        elif within:
            case.values.copies.update(copies)
        else:
            referee.brief.untouchable.append(array.addresses)
