"""The flags that say which of the textbook's assumptions a book breaks, and what was done."""

from collections.abc import Iterator

from volfit.credit.estimating.rates import Rate
from volfit.display import counted
from volfit.flags import Flag


def about(whole: Rate, groups: list[Rate]) -> Iterator[Flag]:
    options, spells = whole.book.options, whole.book.spells
    if not whole.events:
        bound = whole.interval(options.level, "upper")[1]
        yield Flag(
            "no_defaults",
            f"There were no defaults. The one-sided {100 * options.level:g}% upper bound on the "
            f"rate is {bound:.4g} a year.",
        )
    if cures := spells.cures:
        rate = f", a rate of {cures.rate:.2%} a year" if cures.exposure else ""
        yield Flag(
            "cured",
            f"Only each name's first default is counted. Apart from those figures, there were "
            f"{counted(cures.count, 'cure')} and {counted(cures.redefaults, 're-default')}, in "
            f"{cures.exposure:,.1f} years at risk after a cure{rate}.",
        )
    if spells.cohorts is not None and max(options.horizons, default=0) > 1:
        yield Flag(
            "no_migration",
            "Yearly counts show no moves between grades, so a PD past one year is that of a name "
            "that keeps its grade. For a good grade that is too low: a rating history gives the "
            "right one.",
        )
    if spells.ages is not None:
        yield from _of_ages(whole, [whole, *groups])


def _of_ages(whole: Rate, rates: list[Rate]) -> Iterator[Flag]:
    varying = [rate for rate in rates if rate.varies_with_age]
    if varying:
        where = "" if whole.varies_with_age else " in some groups"
        done = {
            "by_age": "so PDs come from a rate for each band of age, and are those of a new loan",
            "constant": "yet PDs take it as constant. Set hazard to by_age to allow for that",
            "migration": "which PDs allow for only as far as it shows in the ratings",
        }[varying[0].basis]
        yield Flag("hazard_varies", f"The default rate changes with age{where}, {done}.")
        if whole.book.years.size and whole.is_one_vintage:
            yield Flag(
                "one_vintage",
                "The loans began at much the same time, so age cannot be told from good and bad "
                "years. The intervals allow for either.",
            )
    longest = max(whole.book.options.horizons, default=0)
    if short := [rate for rate in rates if rate.is_extrapolated(longest)]:
        oldest = min(rate.oldest for rate in short)
        where = "" if short[0] is whole and oldest == whole.oldest else " in some groups"
        seen = (
            f"No age past {oldest:.2g} years was seen{where}, so the {longest:g}-year PD is "
            "extrapolated"
        )
        if any(rate.basis == "by_age" for rate in short):
            yield Flag(
                "extrapolated",
                f"{seen} from {'the older loans of the book' if where else 'the oldest ages'}. Its "
                "interval allows for the trend with age going on. Use shorter horizons for figures "
                "that rest on the records alone.",
            )
        else:
            yield Flag("beyond_ages", f"{seen} at a constant rate.")
