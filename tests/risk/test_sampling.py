import numpy as np
import pytest

from volfit.risk.sampling import generator, panel_days, resample_days


@pytest.mark.parametrize("horizon", [10, 400])
def test_shared_days_are_those_drawn_afresh_and_leave_the_generator_as_they_do(horizon):
    def drawn(draw, seed):
        rng = generator(seed, "")
        return [draw(300, horizon, 900, rng), draw(300, horizon, 900, rng), rng.random(3)]

    for seed in 1, 1, 2:
        for shared, own in zip(drawn(panel_days, seed), drawn(resample_days, seed), strict=True):
            assert np.array_equal(shared, own)
