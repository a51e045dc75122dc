"""A loop over the days, cut into a stretch for each lane, so that a job on its own can fill them.

A full set of jobs takes the stretches in turn. A job on its own takes them all at once, for which
each needs the state that the one before it leaves. Those are found by running the states alone,
which is cheap, and passing each stretch's last to the next, until none changes. A filter forgets
where it began, so that takes two or three rounds, and at worst one for each stretch.

Either way the same numbers are added in the same order, so the results agree to the last bit.
"""

from collections.abc import Callable
from functools import reduce

from llvmlite import ir

from volfit.kernels.lanes import DOUBLE, INTEGER, Lanes, repeating

Values = list[ir.Value]
# From the states, each lane's first day and a count of days, to the states after them and the sums.
Run = Callable[[Values, Values, ir.Value], tuple[Values, Values]]

_SHORTEST = 4  # days in a stretch


def in_stretches(
    lanes: Lanes,
    days: ir.Value,
    is_alone: ir.Value,
    first: Values,
    sums: int,
    states_only: Run,
    whole: Run,
) -> tuple[Values, Values]:
    """The last states, and the sums. The few days that are left over come last, on their own."""
    code, count = lanes.code, INTEGER(lanes.count)
    length = code.sdiv(code.sub(days, INTEGER(1)), count)
    is_long = code.icmp_signed(">=", length, INTEGER(_SHORTEST))
    length = code.select(is_long, length, INTEGER(0))
    openings = [code.mul(length, INTEGER(lane)) for lane in range(lanes.count)]
    is_alone, states = code.and_(is_alone, is_long), [lanes.variable(value) for value in first]
    if states:
        with code.if_then(is_alone):
            _settle(lanes, states, lambda starts: states_only(starts, openings, length)[0])

    running = [lanes.variable(lanes.constant(0.0)) for _ in range(sums)]
    with repeating(code) as (done, again):
        is_first = code.icmp_signed("==", done, INTEGER(0))
        at_once, start = code.and_(is_alone, is_first), code.mul(done, length)
        is_last = code.or_(code.icmp_signed("==", done, count), code.not_(is_long))
        ends, parts = whole(
            [code.load(cell) for cell in states],
            [code.select(at_once, opening, start) for opening in openings],
            code.select(is_last, code.sub(days, start), length),
        )
        for cell, end in zip(states, ends, strict=True):
            latest = lanes.shuffle(end, end, [lanes.count - 1] * lanes.count)
            code.store(code.select(at_once, latest, end), cell)
        totals = []
        for cell, part in zip(running, parts, strict=True):
            across = lanes.gather([lanes.call("vector.reduce.fadd", DOUBLE(0), part)])
            across = lanes.shuffle(across, across, [0] * lanes.count)
            totals.append(code.select(at_once, across, code.fadd(code.load(cell), part)))
            code.store(totals[-1], cell)
        again(code.select(at_once, count, code.add(done, INTEGER(1))), code.not_(is_last))
    return ends, totals


def _settle(lanes: Lanes, states: Values, advance: Callable[[Values], Values]) -> None:
    """Leave in each lane of these variables the state that its stretch begins with."""
    code = lanes.code
    onward = [0, *range(lanes.count, 2 * lanes.count - 1)]
    with repeating(code) as (rounds, again):
        starts, changes = [code.load(cell) for cell in states], []
        for cell, start, end in zip(states, starts, advance(starts), strict=True):
            code.store(passed := lanes.shuffle(start, end, onward), cell)
            changes.append(code.xor(*(code.bitcast(x, lanes.whole) for x in (start, passed))))
        changed = code.icmp_signed("!=", reduce(code.or_, changes), lanes.constant(0))
        marks = code.bitcast(changed, ir.IntType(lanes.count))
        rounds = code.add(rounds, INTEGER(1))
        is_early = code.icmp_signed("<", rounds, INTEGER(lanes.count - 1))
        again(rounds, code.and_(is_early, code.icmp_signed("!=", marks, marks.type(0))))
