"""Any small table gives a coherent result, or is refused in words."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import volfit
from tests.credit.books import FIRST_DAY


def any_table(layout, random):
    n, step = random.integers(1, 120), random.choice([1, 30, 365])
    starts = FIRST_DAY + (step * random.integers(random.integers(1, 10), size=n)).astype("m8[D]")
    days = step * random.integers(1, random.integers(2, 9), n)
    status = random.choice(["current", "default", "prepaid"], n, p=random.dirichlet([1, 1, 1]))
    grade, ids = random.choice(["A", "BB", "B"], n), random.integers(n // 3 + 1, size=n)
    columns = {
        "loans": {
            "id": ids,
            "start": starts,
            "end": starts + days.astype("m8[D]"),
            "status": status,
        },
        "durations": {"duration": days / 50, "entry": days / 50 * (ids % 2) / 2, "status": status},
        "tape": {"id": ids, "date": starts, "status": status},
        "history": {"id": ids, "date": starts, "rating": np.where(status == "default", "D", grade)},
        "counts": {"year": 2000 + ids, "obligors": days, "defaults": days * (status == "default")},
    }
    return pd.DataFrame(columns[layout] | {"grade": grade})


@pytest.mark.filterwarnings("error")
@given(
    layout=st.sampled_from(["loans", "durations", "tape", "history", "counts"]),
    seed=st.integers(0, 10**6),
    by=st.sampled_from([(), "grade"]),
)
def test_a_result_is_coherent(layout, seed, by):
    table = any_table(layout, np.random.default_rng(seed))
    try:
        result = volfit.default_rate(table, by=by, horizons=[0, 1, 7])
    except volfit.InputError:
        return
    record = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    for row in [record["total"], *record["groups"]]:
        assert row["low"] <= row["exact_low"] <= row["rate"] <= row["exact_high"] <= row["high"]
        assert [at["pd"] for at in row["pd"]] == sorted(at["pd"] for at in row["pd"])
        for at in row["pd"]:
            assert 0 <= at["low"] <= at["pd"] <= at["high"] <= 1
            assert at.get("incidence", 0) <= at["pd"] + 1e-12
    for parts in filter(None, [record["by_year"], record["ages"] and record["ages"]["bands"]]):
        assert sum(part["events"] for part in parts) == result.events
        assert sum(part["exposure"] for part in parts) == pytest.approx(result.exposure)
