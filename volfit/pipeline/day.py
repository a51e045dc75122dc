"""What one date is run on: the data up to it, its holdings, and the currencies that those need."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from volfit.assessment.records import Recipe
from volfit.config import Settings
from volfit.options.rules import Rules
from volfit.pipeline.books.source import valuer_of
from volfit.pipeline.inputs import MarketData, under_model
from volfit.portfolios.currencies import currency_code, major_unit
from volfit.portfolios.valuation import Holding, Valued, Valuer


def data_on(
    settings: Settings, whole: MarketData, as_of: date, holdings: Iterable[Holding] | None = None
) -> MarketData:
    """By default with the holdings that the config gives for the date."""
    held = whole.ledger.on(as_of) if holdings is None else tuple(holdings)
    data = replace(
        whole.until(as_of), holdings=held, recipes=dict(whole.recipes), notes=[*whole.notes]
    )
    if settings.currency and whole.rates.codes:
        _add_currencies(settings, whole, data, as_of)
    if not whole.ledger.sources or (holdings is not None and held != whole.ledger.on(as_of)):
        return data
    readings = whole.ledger.readings(as_of, _valuer(settings, data).valued)
    return replace(data, sources=[*data.sources, *readings])


def _add_currencies(settings: Settings, whole: MarketData, data: MarketData, as_of: date) -> None:
    held = data.holdings
    # Cash that was held before still has a forecast to be scored.
    cash = ({row.series for row in held} | whole.ledger.named_until(as_of)) - data.recipes.keys()
    foreign = {major_unit(r.currency)[0] for r in data.recipes.values() if r.currency}
    foreign |= {currency_code(c.currency) for c in (settings.curves or {}).values() if c.currency}
    cash |= {*(settings.hedges or ()), *(settings.benchmark or ())} - data.recipes.keys()
    base, window = currency_code(settings.currency), settings.model.window
    for currency in sorted((foreign | cash.intersection(whole.rates.codes)) - {base}):
        if (quotes := whole.rates.quotes(currency, base, as_of)) is None:
            continue
        own = settings.series.get(quotes.name)
        rules = whole.rates.rules(currency, base) | (own.rules() if own else {})
        if whole.rates.is_pegged(quotes, as_of, window, rules):
            data.inputs.regressors[quotes.name] = quotes  # stored with the run, and not fitted
            continue
        if own and own.ignore:
            continue
        if not rules.keys() & {"frozen", "stale_after"}:
            data.notes.extend(whole.rates.stopped(currency, base, as_of))
        # A rate needs no longer a history than the series that it converts.
        priced = (
            r.rules for r in whole.recipes.values() if major_unit(r.currency or "")[0] == currency
        )
        if fewest := min((own["min_returns"] for own in priced if "min_returns" in own), default=0):
            rules = {"min_returns": min(fewest, Rules.min_returns)} | rules
        data.inputs.series[quotes.name] = quotes
        recipe = Recipe(window, rules, settings.model.regressor_uses())
        if own and own.model:
            recipe = under_model(recipe, settings.model.under(own.model, f"series.{quotes.name}"))
        data.recipes[quotes.name] = recipe


def valued(settings: Settings, data: MarketData) -> list[Valued]:
    return _valuer(settings, data).valued(data.holdings) if data.holdings else []


def _valuer(settings: Settings, data: MarketData) -> Valuer:
    unread = dict.fromkeys(data.unread, "failed")
    return valuer_of(settings, data.inputs, data.recipes, unread)
