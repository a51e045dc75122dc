"""Carries many starting values to their peaks at once, by Newton steps within the constraints.

Each round evaluates every live job in one kernel call, which keeps the lanes full. A job is dropped
once it is plainly heading for a peak that another start on its series is nearer to, or cannot catch
up. Jobs interact only within their series, so results do not depend on the batch.

The kernel's inputs are [coordinates, multipliers, constants]; `quadratic` describes its outputs.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from volfit.arrays import Array
from volfit.kernels.compiling import plainly_compiled
from volfit.kernels.quadratic import WORK_ROWS, first_slack, helper, newton_step

CLIMBING, ARRIVED, KINKED, STALLED, OUTSIDE, DROPPED = range(6)

MOST_ROUNDS = 150
_MOST_TRIPS = 5
_PATIENCE, _LEAST_LEAD = 10, 15.0
_UNSETTLED = 1e-4  # a gain above any tolerance
_FAR = 10.0  # a predicted gain at which the quadratic is only a rough guide

# What is kept for each job: the share of its step to try, the gain that the step predicts, whether
# the surface was concave, its trips on kinks, and the price of breaking a constraint.
_SHARE, _GAIN, _CONCAVE, _TRIPS, _PENALTY = range(5)


def _typed_call(context: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel at an address. Its arguments, pointers included, are 64-bit integers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kernel = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * len(arguments))
        unpacked = [builder.extract_value(values[1], i) for i in range(len(arguments))]
        builder.call(builder.inttoptr(values[0], kernel.as_pointer()), unpacked)

    return numba.void(address, arguments), generate


_call: Any = intrinsic(_typed_call)


def climb(
    address: int,
    inputs: Array,
    series: Array,
    data: Array,
    lower: Array,
    upper: Array,
    rough: int,
    tolerance: float,
    safe_lead: float,
    outputs: Array,
    status: Array,
    opening: Array,
    most_rounds: int = MOST_ROUNDS,
) -> None:
    """Move `inputs` to the peaks, and fill `outputs`, `status` and the starts' values, `opening`.

    A series' jobs are adjacent. The likelihood may have kinks in the first `rough` parameters; a
    job that keeps tripping on one holds them still and ends as KINKED. A job arrives when it has
    under `tolerance` of log-likelihood left to gain. It is given up when a rival is `safe_lead`
    ahead of twice its next gain, or three times its first; that lead shrinks once most jobs
    would have arrived. One that never gets within the constraints ends as OUTSIDE.
    """
    jobs, k = len(inputs), len(lower)
    m = (outputs.shape[1] - first_slack(k)) // (1 + k)
    # Allocating here spares numba a tenth of its compiling.
    trials, results = np.empty(inputs.shape), np.empty(outputs.shape)
    steps, progress = np.zeros((jobs, k + m)), np.zeros((jobs, 5))
    work, live = np.empty((2, k + WORK_ROWS, k + m)), np.empty((2, jobs), np.int64)
    problem = (
        address,
        inputs,
        series,
        data,
        lower,
        upper,
        rough,
        tolerance,
        safe_lead,
        most_rounds,
    )
    rounds(*problem, outputs, status, opening, trials, results, steps, progress, work, live)


@plainly_compiled
def rounds(
    address: int,
    inputs: Array,
    series: Array,
    data: Array,
    lower: Array,
    upper: Array,
    rough: int,
    tolerance: float,
    safe_lead: float,
    most_rounds: int,
    outputs: Array,
    status: Array,
    opening: Array,
    trials: Array,
    results: Array,
    steps: Array,
    progress: Array,
    work: Array,
    slots: Array,
) -> None:
    jobs, k, live, live_series = len(inputs), len(lower), slots[0], slots[1]
    m = steps.shape[1] - k
    for round_ in range(most_rounds):
        count = 0
        for job in range(jobs):
            if status[job] == CLIMBING:
                share = progress[job, _SHARE]
                for i in range(inputs.shape[1]):
                    to = inputs[job, i] + (share * steps[job, i] if i < k + m else 0)
                    trials[count, i] = min(max(to, lower[i]), upper[i]) if i < k else to
                live[count], live_series[count] = job, series[job]
                count += 1
        if count == 0:
            break
        source = (np.int64(trials.ctypes.data), np.int64(live_series.ctypes.data))
        target = (np.int64(data.ctypes.data), np.int64(results.ctypes.data), 0)
        _call(address, (count, data.shape[2], *source, *target))

        for slot in range(count):
            job = live[slot]
            now, state = outputs[job], progress[job]
            reached = _merit(results[slot], k, m, state[_PENALTY])
            noise = _UNSETTLED if state[_GAIN] == _UNSETTLED else 1e-12 * data.shape[2]
            if round_ == 0:
                opening[job], state[_SHARE] = reached, 1.0
            if reached > (_merit(now, k, m, state[_PENALTY]) - noise if round_ else -np.inf):
                for i in range(k + m):
                    inputs[job, i] = trials[slot, i]
                for i in range(len(now)):
                    now[i] = results[slot, i]
            else:
                status[job] = _step_back(state, rough) if round_ else DROPPED
                if status[job] != KINKED:
                    continue
            held = rough if state[_TRIPS] == _MOST_TRIPS else 0
            x, step, damping = inputs[job], steps[job], 0.0
            # On a saddle the step may point downhill. The curvature is raised until it does not.
            while True:
                gain, concave = newton_step(x, now, lower, upper, held, m, damping, step, work)
                if gain >= 0 or damping > 1e3:
                    break
                damping = max(10 * damping, 1e-3)
            state[_GAIN], state[_CONCAVE] = abs(gain), concave * (damping == 0)
            _plan(x, lower, upper, step, state)
            arrived = KINKED if held else ARRIVED
            status[job] = arrived if state[_GAIN] < tolerance else CLIMBING

        if round_ >= _PATIENCE:
            safe_lead = max(0.5 * safe_lead, min(safe_lead, _LEAST_LEAD))
        for slot in range(count):
            job = rival = live[slot]
            while rival and series[rival - 1] == series[job]:
                rival -= 1
            while rival < jobs and series[rival] == series[job] and status[job] == CLIMBING:
                lead = _merit(outputs[rival], k, m, 1e5) - outputs[job, 0]
                if lead > 0 and status[rival] != DROPPED:
                    reach = 2 * progress[job, _SHARE] if round_ else 3.0
                    hopeless = lead > reach * progress[job, _GAIN] + safe_lead
                    settled = round_ and progress[job, _CONCAVE] and progress[rival, _CONCAVE]
                    if hopeless or (
                        settled and _same_goal(inputs, steps, job, rival, outputs, lower, upper)
                    ):
                        status[job] = DROPPED
                rival += 1

    for job in range(jobs):
        if status[job] != DROPPED and _merit(outputs[job], k, m, 1e5) < outputs[job, 0] - 1:
            status[job] = OUTSIDE


@helper
def _step_back(state: Array, rough: int) -> int:
    """Shorten a step that failed. KINKED asks for a new one that leaves the rough parameters be."""
    state[_SHARE] *= 0.3
    if rough and state[_TRIPS] < _MOST_TRIPS and state[_SHARE] ** 2.0 * state[_GAIN] < 0.05:
        state[_TRIPS] = state[_TRIPS] + 1 if state[_GAIN] > 1e-4 else _MOST_TRIPS
        if state[_TRIPS] == _MOST_TRIPS:
            state[_SHARE] = 1.0
            return KINKED
    return STALLED if state[_SHARE] < 1e-7 else CLIMBING


@helper
def _plan(x: Array, lower: Array, upper: Array, step: Array, state: Array) -> None:
    """Choose how much of a job's next step to try."""
    k = len(lower)
    share = min(1.0, 3 * state[_SHARE]) if state[_GAIN] > 0.1 else 1.0
    if state[_GAIN] > _FAR:
        # From afar, a step that goes all the way to a bound nearly always overshoots.
        for i in range(k):
            room = 0.6 * (x[i] - lower[i] if step[i] < 0 else upper[i] - x[i])
            if 0 < room < share * abs(step[i]):
                share = max(room / abs(step[i]), 0.5)
    state[_SHARE], state[_PENALTY] = share, 1.0
    for i in range(k, len(step)):
        state[_PENALTY] = max(state[_PENALTY], 2 * (x[i] + step[i]))
        if abs(step[i]) > 0.1 + 1e-3 * x[i]:
            # The Hessian depends on the multipliers, so a job has not arrived until they settle.
            state[_GAIN] = max(state[_GAIN], _UNSETTLED)


@helper
def _merit(output: Array, k: int, m: int, penalty: float) -> float:
    """The value less a penalty for broken constraints, or -inf unless everything is finite."""
    merit, check = output[0], 0.0
    for i in range(m):
        merit += penalty * min(output[first_slack(k) + i], 0.0)
    for i in range(len(output)):
        check += output[i]
    return merit if abs(check) < np.inf else -np.inf


@helper
def _same_goal(
    inputs: Array, steps: Array, job: int, rival: int, outputs: Array, lower: Array, upper: Array
) -> bool:
    """Whether two jobs are heading within two standard errors of each other.

    Along a flat ridge everything is, so they must also be close as measured by the nearest bound.
    """
    k = len(lower)
    distance, at = 0.0, 1 + k
    for i in range(k):
        goal = inputs[rival, i] + steps[rival, i]
        apart = inputs[job, i] + steps[job, i] - goal
        if abs(apart) > 0.6 * min(goal - lower[i], upper[i] - goal) + 1e-7:
            return False
        for j in range(i, k):
            other = inputs[job, j] + steps[job, j] - inputs[rival, j] - steps[rival, j]
            distance -= (1 if i == j else 2) * apart * other * outputs[rival, at]
            at += 1
    return abs(distance) < 4
