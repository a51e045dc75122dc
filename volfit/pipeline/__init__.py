"""The daily run, and what is done with runs afterwards.

    config -> inputs -> evaluation (assessments, over workers) -> store -> export and monitoring

`daily` ties these together. `attribution` explains a change in VaR between two runs, `pins` holds
a calibration still, and `backtest` tests what a run publishes.
"""

from volfit.pipeline.attribution import diff
from volfit.pipeline.daily import open_store, run
from volfit.pipeline.pins.pinning import pin, reproduce, verify
