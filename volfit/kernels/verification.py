"""Holds a kernel to the same formulas run on plain numbers."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from volfit.arrays import Array
from volfit.errors import SettingError
from volfit.kernels.formula import Expr, Value
from volfit.kernels.kernel import Kernel
from volfit.kernels.program import Derivatives, Output, Program

Reference = Callable[[Array, Array], Mapping[Expr, Value]]  # numpy's answers to inputs and data
_STEP = 1e-6


@np.errstate(all="ignore")
def verify(
    kernel: Kernel, program: Program, reference: Reference, inputs: Array, data: Array
) -> None:
    """Refuse a kernel whose values or slopes are not the reference's, on `data[column, day]`.

    Zeros in the data try out the conditions. They would put kinks under the slopes, so those are
    compared after a small shift, and along one direction that moves every parameter.
    """
    direction = np.zeros(inputs.size)
    direction[: program.free] = np.linspace(1, 2, program.free)
    up, down = (reference(inputs + step * direction, data + 0.013) for step in (_STEP, -_STEP))
    values = reference(inputs, data)
    for out, found in _results(kernel, program, inputs, data):
        if isinstance(out, Expr) and out in values:
            _require_close("values", found[0], values[out], 1e-9)
    for out, found in _results(kernel, program, inputs, data + 0.013):
        if isinstance(out, Derivatives) and out.order == 1 and out.of in values:
            slope = np.subtract(up[out.of], down[out.of]) / (2 * _STEP)
            _require_close("slopes", direction[: program.free] @ found, slope, 1e-4)


def _results(
    kernel: Kernel, program: Program, inputs: Array, data: Array
) -> Iterator[tuple[Output, Array]]:
    """Each output and trace, with its rows of the kernel's answer."""
    answers = kernel(inputs[None], data[None])
    for outputs, (answer,) in zip((program.outputs, program.traces), answers, strict=True):
        ends = np.cumsum([program.width([out]) for out in outputs], dtype=int)
        yield from zip(outputs, np.split(answer, ends), strict=False)


def _require_close(what: str, found: Array, expected: Value, tolerance: float) -> None:
    found, expected = (np.ravel(part) for part in np.broadcast_arrays(found, expected))
    wrong = np.isfinite(expected) & ~np.isclose(found, expected, tolerance, tolerance)
    if wrong.any():
        raise SettingError(
            f"The model's formulas do not give the same {what} compiled as in numpy "
            f"({found[wrong][0]:.8g} against {expected[wrong][0]:.8g}), so it cannot be fitted. "
            "A formula must do the same to any value: no `is`, `isinstance` or state of its own."
        )
