"""One series, from its quotes to a result with a status. Every way in comes through `assess`.

    jobs -> windows (checks, regressors) -> a fit or its fallback -> figures -> gate -> records

Nothing here touches the store or a worker, and a series' result does not depend on the others.
This file imports nothing, so that reading `records` does not load the compiler.
"""
