"""How much of the series' and the books' views one file holds.

With the table of 5,000 series, each with a long note, the budgets come to under 20 MB.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

from markupsafe import Markup

MOST_CHARTED = 300
MOST_VIEWS = 1000  # one without charts still has every figure and reading
CHARTED_BUDGET = 8_000_000  # characters
PLAIN_BUDGET = 3_000_000
BOOKS_BUDGET = 3_000_000

T = TypeVar("T")


def views_of(
    ranked: Mapping[str, T], charted: Iterable[tuple[str, Markup]], plain: Callable[[T], Markup]
) -> dict[str, Markup]:
    """By series: the charted views while they fit, then plain ones for the others while they do."""
    views = within(CHARTED_BUDGET, charted)
    others = ((name, plain(one)) for name, one in ranked.items() if name not in views)
    return views | within(PLAIN_BUDGET, others)


def within(budget: int, views: Iterable[tuple[str, Markup]]) -> dict[str, Markup]:
    kept = {}
    for name, view in views:
        if (budget := budget - len(view)) < 0:
            break
        kept[name] = view
    return kept
