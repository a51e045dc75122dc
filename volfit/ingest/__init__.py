"""Reads desk data as it arrives, and says what is wrong with it.

    source -> Table -> Quotes -> Checked
            read_table   load     check        (`read_returns` goes from source to returns at once)

Whatever is inferred is recorded as a sentence and can be set in `ReadOptions`; whatever is
ambiguous is refused with the option that settles it.
"""

from volfit.ingest.events import read_events
from volfit.ingest.frame import read_realised, read_returns
from volfit.ingest.quality.checks import check
from volfit.ingest.quality.findings import Checked, Finding
from volfit.ingest.reading.sources import read_table
from volfit.ingest.reading.table import Table
from volfit.ingest.series.dataset import Dataset, load
from volfit.ingest.series.quotes import Quotes
from volfit.options.reading import ReadOptions
from volfit.options.rules import Rules
