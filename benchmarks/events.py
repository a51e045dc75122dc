"""Days that are known in advance, out of sample: `python -m benchmarks.events [part ...]`.

Priors and constants may be tuned on every third stock, from the second, and on the tuning halves of
`benchmarks.auto`. The figures are of the other stocks.
"""

TUNING, TEST = slice(1, None, 3), slice(0, None, 3)
