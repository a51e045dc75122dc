"""From spells at risk to rates and probabilities.

`book` totals the spells by group, year and age, and `rates` answers for one group. `hazard` is the
textbook estimator. `waves`, `ages`, `curves`, `migration` and `prudent` each lift a limit of it.
"""
