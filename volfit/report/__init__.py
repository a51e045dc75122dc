"""Pages for people: the morning report of a run, and the validation report of a backtest.

A page is one file that asks the network for nothing. Python words and formats everything, and
Jinja escapes it, so the summary and the table read without scripts, as in a mail preview. The
script only sorts, searches, opens a series and draws its charts.
"""

from volfit.report.backtest import render_backtest
from volfit.report.morning import render_book, render_run, render_served_run
from volfit.report.series import render_series
