"""Maxima followed from window to window, against a fresh search of each."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from volfit import Model
from volfit.fitting.following import Follower
from volfit.fitting.search.exploring import search
from volfit.fitting.search.starts import moment_starts
from volfit.fitting.specification.batch import prepare
from volfit.fitting.specification.sample import specify
from volfit.kernels import newton

MODELS = [Model("gjr", "t"), Model("ngarch", "t"), Model("cgarch", "t"), Model(p=2, q=2)]


@pytest.mark.parametrize("model", MODELS, ids=lambda model: model.label)
def test_no_window_of_the_crisis_is_left_on_a_lower_maximum(sp500, model):
    windows = sliding_window_view(sp500[:"2010"].to_numpy()[-2000:-1], 1000)[:, None]
    follower = Follower(1)
    for step in range(25):
        batch = prepare(specify(model), windows[step::25])
        best = follower.highest(batch)
        reached = batch.engine.likelihood(best.inputs, batch.data)[0][:, 0]
        assert best.arrived.all()
        assert np.all(reached > search(batch, moment_starts(batch)).loglik - 1e-3)


def test_a_highest_maximum_that_stalled_is_still_followed(sp500):
    windows = sliding_window_view(sp500.to_numpy()[-1001:], 1000)[:, None]
    first, second = (prepare(specify(MODELS[0]), windows[[day]]) for day in (0, 1))
    follower = Follower(1)
    best = follower.highest(first)
    best.status[:] = newton.STALLED
    assert follower._starts(second)[0, 0] == pytest.approx(best.inputs[0, :6], rel=0.01, abs=1e-6)
