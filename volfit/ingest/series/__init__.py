"""From a table to each series' quotes: which columns, which dates, what kind of number."""
