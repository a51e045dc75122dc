"""What one date is run on: the data up to it, its holdings, and the currencies that those need."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from volfit.assessment.records import Recipe
from volfit.config import Settings
from volfit.pipeline.books.source import valuer_of
from volfit.pipeline.inputs import MarketData, under_model
from volfit.portfolios.currencies import currency_code, is_pegged, major_unit
from volfit.portfolios.valuation import Holding, Valued


def data_on(
    settings: Settings, whole: MarketData, as_of: date, holdings: Iterable[Holding] | None = None
) -> MarketData:
    """By default with the holdings that the config gives for the date."""
    held = whole.ledger.on(as_of) if holdings is None else tuple(holdings)
    data = replace(whole.until(as_of), holdings=held, recipes=dict(whole.recipes))
    if settings.currency is None or not whole.rates.codes:
        return data
    # Cash that was held before still has a forecast to be scored.
    cash = ({row.series for row in held} | whole.ledger.named_until(as_of)) - data.recipes.keys()
    foreign = {major_unit(r.currency)[0] for r in data.recipes.values() if r.currency}
    foreign |= {currency_code(c.currency) for c in (settings.curves or {}).values() if c.currency}
    cash |= {*(settings.hedges or ()), *(settings.benchmark or ())} - data.recipes.keys()
    base, window = currency_code(settings.currency), settings.model.window
    for currency in sorted((foreign | cash.intersection(whole.rates.codes)) - {base}):
        if (quotes := whole.rates.quotes(currency, base, as_of)) is None:
            continue
        if is_pegged(quotes, window):
            data.inputs.regressors[quotes.name] = quotes  # stored with the run, and not fitted
            continue
        if (own := settings.series.get(quotes.name)) and own.ignore:
            continue
        rules = whole.rates.rules(currency, base) | (own.rules() if own else {})
        data.inputs.series[quotes.name] = quotes
        recipe = Recipe(window, rules, settings.model.regressor_uses())
        if own and own.model:
            recipe = under_model(recipe, settings.model.under(own.model, f"series.{quotes.name}"))
        data.recipes[quotes.name] = recipe
    return data


def valued(settings: Settings, data: MarketData) -> list[Valued]:
    if not data.holdings:
        return []
    unread = dict.fromkeys(data.unread, "failed")
    return valuer_of(settings, data.inputs, data.recipes, unread).valued(data.holdings)
