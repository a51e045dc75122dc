"""Linear algebra on matrices so small that numpy's checks would cost more than the work."""

import numpy as np
from scipy.linalg.lapack import dsyevd

from volfit.arrays import Array


def eigen(symmetric: Array) -> tuple[Array, Array]:
    """Ascending eigenvalues, and the eigenvectors as columns."""
    values, vectors, failed = dsyevd(symmetric)
    return values * np.nan if failed else values, vectors


def null_space(rows: Array) -> Array:
    """Orthonormal columns that span the directions at right angles to all the rows."""
    rows = rows / np.sqrt(np.vecdot(rows, rows))[:, None]
    values, vectors = eigen(rows.T @ rows)
    return vectors[:, values < 1e-13]
