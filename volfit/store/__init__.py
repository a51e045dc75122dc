"""The history of runs, in SQLite or PostgreSQL through one code path.

A run is written once and never changed. It holds its results, config, versions and seed, and the
inputs that it saw. This package computes nothing.
"""

from volfit.store.database import NotStored, StoreError
from volfit.store.records import Run
from volfit.store.store import Store
from volfit.store.writing import WritableStore
