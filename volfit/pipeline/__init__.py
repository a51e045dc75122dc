"""The daily run, which `daily` ties together.

config -> inputs -> evaluation (assessments, over workers) -> store -> export and monitoring
"""

from volfit.pipeline.daily import open_store, run
