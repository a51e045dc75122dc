"""Days that are known in advance to be wilder or calmer: events, holidays, weekdays and quarters.

Each day has a scale, learnt only from the days before it. A model sees the returns divided by their
scales, and its forecasts are multiplied by those of the coming days. So it works with any equation.
"""

from volfit.forecasting.days.scales import ComingDays, DayScales, Known, Size
