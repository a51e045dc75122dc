"""Windows of different lengths in one batch, against each of them alone."""

import numpy as np
import pytest

from volfit import Model
from volfit.fitting.search.exploring import search
from volfit.fitting.search.starts import moment_starts
from volfit.fitting.specification.batch import prepare
from volfit.fitting.specification.sample import specify
from volfit.fitting.specification.windows import Windows
from volfit.options.backtest import Design

MODELS = [  # one for each kind of state that must wait through the padding
    Model("gjr", "t"),
    Model("egarch"),
    Model("harch"),
    Model("figarch"),
    Model(mean="arma", ar=2, ma=1),
    Model(presample="sample", variance_targeting=True),
]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.label)
@pytest.mark.parametrize("numbers", [np.arange(0, 900, 100), np.array([30])], ids=["many", "one"])
def test_padding_changes_nothing(sp500, model, numbers):
    """A window that is alone is cut into stretches, of which the first few are all padding."""
    specification, columns = specify(model), sp500.to_numpy()[None]
    windows = Windows(columns, Design(1000, expanding=True), 1000, 50, 4000, is_padded=True)
    padded = windows.prepared(specification, numbers)
    x = moment_starts(padded)
    outputs = padded.engine.likelihood(padded.inputs(x), padded.data)[0]
    filtered, best = padded.filtered(padded.inputs(x)), search(padded, x)
    for row, number in enumerate(numbers):
        alone = prepare(specification, columns[None, :, : 1000 + number])
        start, days = moment_starts(alone), alone.data.shape[2]
        inputs = alone.inputs(start)
        assert x[row] == pytest.approx(start[0], rel=1e-9)
        expected = alone.engine.likelihood(inputs, alone.data)[0][0]
        assert outputs[row] == pytest.approx(expected, rel=1e-8, abs=1e-7)  # with its derivatives
        own = alone.filtered(inputs)
        assert filtered.z[row, -days:] == pytest.approx(own.z[0], abs=1e-9)
        assert not filtered.z[row, :-days].any()
        assert filtered.behaviour.next_volatility[row] == pytest.approx(
            own.behaviour.next_volatility[0], rel=1e-9
        )
        assert best.loglik[row] == pytest.approx(search(alone, start).loglik[0], abs=1e-4)
