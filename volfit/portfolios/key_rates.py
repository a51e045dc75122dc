"""Key-rate DV01s: what each position loses when one yield rises by a basis point."""

import numpy as np
import pandas as pd

from volfit.portfolios.instruments.sensitivities import BASIS_POINT
from volfit.portfolios.marks import Marks
from volfit.portfolios.positions import Exposures
from volfit.portfolios.scenarios import deltas


def key_rates(held: Exposures, marks: Marks) -> pd.DataFrame:
    """A par curve's are to its par yields, with the curve bootstrapped again."""
    tenors = [name for curve in sorted(marks.curves) for name in marks.curves[curve].tenors]
    others = [p.name for p in held.positions if p.unit.terms and p.unit.terms.dv01]
    names = [name for name in dict.fromkeys([*tenors, *others]) if name in held.series]
    columns, table = {n: i for i, n in enumerate(names)}, np.zeros((held.sizes.size, len(names)))
    for row, (_, _, instrument, size, _) in zip(table, held.positions, strict=True):
        if size and not columns.keys().isdisjoint(instrument.series):
            for name, delta in zip(instrument.series, deltas(instrument), strict=True):
                if name in columns:
                    point = BASIS_POINT / marks.listings[name].as_decimal
                    row[columns[name]] -= size * delta * point
    return pd.DataFrame(table, held.index, pd.Index(names, name="tenor", tupleize_cols=False))
