"""Times every feature beside a peer in the same run: `python -m benchmarks [topic ...]`."""

import os
import sys
from importlib import import_module

TOPICS = (
    "fits",
    "features",
    "long_memory",
    "auto",
    "regimes",
    "events",
    "backtest",
    "interfaces",
    "daily_run",
    "long_history",
    "books",
    "reading",
    "estimators",
    "credit",
    "risk",
    "portfolios",
    "multivariate",
    "stress",
    "report",
    "morning",
)

# One core each: this must come before numpy loads.
os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")

print("| Work | volfit, s | Peer, s | Peer / volfit |\n| --- | --: | --: | --: |")
for topic in sys.argv[1:] or TOPICS:
    for work, ours, theirs in import_module(f"benchmarks.{topic}").measure():
        print(f"| {work} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.3g} |", flush=True)
