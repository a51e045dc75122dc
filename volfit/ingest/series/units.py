"""What the numbers are: their kind, from the header alone, and for returns their units."""

import re

import numpy as np

from volfit.arrays import Array
from volfit.errors import InputError, SettingError, listing
from volfit.ingest.reading.dates import Note
from volfit.ingest.reading.inferred import Inferred
from volfit.ingest.series.extraction import Piece
from volfit.options.reading import RETURN_KINDS, ReadOptions

# The median size of a day's return is mostly 0.002 to 0.02, or 0.2 to 2 in percent. Between them,
# crypto in decimals meets short bonds in percent.
_SURELY_DECIMAL, _LARGEST_DECIMAL, _SURELY_PERCENT = 0.02, 0.04, 0.15
_QUIETEST_PERCENT, _BAND = 0.001, 0.3
_FASTEST_GROWTH = 0.003  # a day, in decimals: doubling every year
# Currencies that are or were held to another, and coins held to the dollar, alone or in a pair.
_PEGS = (
    "AED|BAM|BGN|BHD|CNH|CNY|CYP|DKK|EEK|HKD|HRK|JOD|KWD|LTL|LVL|MOP|MTL|OMR|QAR|SAR|SIT|USDC|USDT"
)
_PEGGED = re.compile(rf"(?<![A-Z])(USD|EUR)?({_PEGS})(USD|EUR)?(?![A-Z])")


def kind_of(pieces: list[Piece], options: ReadOptions, note: Note) -> str:
    """Never from the values: yields look like prices, and log returns like simple ones."""
    if options.kind:
        return options.kind
    kinds = {piece.choice.kind for piece in pieces}
    columns = listing(list({piece.choice.column: None for piece in pieces}))
    if len(kinds) > 1 or (kind := kinds.pop()) is None:
        raise InputError(
            f"{pieces[0].file}: the header does not say what kind of numbers {columns} hold. "
            "Set `kind` (--kind) to price, log_return, simple_return, or level for yields and "
            "spreads."
        )
    if kind == "price" and any(piece.percent_signs for piece in pieces):
        raise InputError(
            f"{pieces[0].file}: {columns} reads like a price but has percent signs. "
            "Set `kind` (--kind): level for yields and spreads."
        )
    if kind == "price" and options.units:
        raise SettingError(f"units is for returns, and {columns} holds prices. Set `kind` if not.")
    note(f"The kind is {kind}, from the header (`kind`).")
    return kind


def divisors(pieces: list[Piece], kind: str, options: ReadOptions, note: Note) -> list[int]:
    """What to divide each piece by to have decimal returns."""
    if kind not in RETURN_KINDS:
        return [1] * len(pieces)
    unsigned = [piece for piece in pieces if not piece.percent_signs]
    if len(unsigned) < len(pieces):
        if options.units == "decimal":
            raise InputError(f"{pieces[0].file} has percent signs, but `units` is decimal.")
        note("Returns with percent signs are in percent.")
    units = options.units or _units(unsigned, note)
    return [100 if piece.percent_signs or units == "percent" else 1 for piece in pieces]


def _units(pieces: list[Piece], note: Note) -> str:
    moves: dict[tuple[str, str], list[Array]] = {}
    for piece in pieces:
        series = piece.name, piece.file if piece.choice.generic else ""
        moves.setdefault(series, []).append(piece.values[:: len(piece.values) // 250 + 1])
    samples = [np.concatenate(parts) for parts in moves.values()]
    samples = [sample[np.isfinite(sample) & (sample != 0)] for sample in samples]
    samples = [sample for sample in samples if len(sample)]
    if not samples:
        return "decimal"
    sizes = np.array([np.sort(np.abs(sample))[len(sample) // 2] for sample in samples])
    size, labelled = np.median(sizes), any(piece.percent_label for piece in pieces)
    # A spreadsheet keeps decimals under a header that says %, so the label alone is no proof.
    if size > (_LARGEST_DECIMAL if labelled else _SURELY_PERCENT) and (
        labelled or sizes.min() > _LARGEST_DECIMAL
    ):
        units = "percent"
    elif (
        size < _SURELY_DECIMAL
        and sizes.max() < _SURELY_PERCENT
        and not (
            labelled or all(map(_like_quiet_percent, samples)) or all(map(_like_a_peg, pieces))
        )
    ):
        units = "decimal"
    else:
        span = f"{size:.2g}" if len(sizes) == 1 else f"{sizes.min():.2g} to {sizes.max():.2g}"
        raise InputError(
            f"{pieces[0].file}: the returns could be in percent or decimal; a typical one is "
            f"{span}. Set `units` (--units) to percent or decimal."
        )
    note(Inferred(f"Returns are {units}, as a typical one is {size:.2g} (`units`).", units=units))
    return units


def _like_a_peg(piece: Piece) -> bool:
    """A peg's returns in percent are the size of a share's in decimals, but they go nowhere.

    A wide band takes years to show, and until then only the name can tell.
    """
    returns = piece.values[np.isfinite(piece.values)]
    if len(returns) < 30 or np.abs(returns).mean() < _QUIETEST_PERCENT:
        return False
    if _PEGGED.search(piece.name.upper()):
        return True
    return _stays_in_a_band(returns) or any(map(_keeps_its_tick, (returns[:250], returns[-250:])))


def _stays_in_a_band(returns: Array) -> bool:
    """Whether the moves of a tenth of the history add up to far less than a random walk's."""
    if len(returns) < 500:
        return False
    path, span = returns.cumsum(), min(len(returns) // 10, 500)
    usual = 1.25 * np.abs(returns).mean() * np.sqrt(span)
    return bool(np.sqrt(np.mean((path[span:] - path[:-span]) ** 2)) < _BAND * usual)


def _keeps_its_tick(returns: Array) -> bool:
    """Whether all are multiples of one tick, though as decimals they would move the price far.

    A tick is a share of the price, so in decimals it would shrink as the price grew.
    """
    sizes = np.abs(returns[returns != 0])
    if len(sizes) < 20 or np.ptp(returns.cumsum()) < 0.04:
        return False
    tick = sizes[sizes < 1.5 * sizes.min()].mean()
    sizes = sizes[sizes < 12.5 * tick]
    ticks = np.round(sizes / tick)
    tick = sizes.sum() / ticks.sum()
    is_rounding = abs(np.log10(tick) - np.round(np.log10(tick))) < 0.01
    is_varied = len(sizes) >= 20 and np.count_nonzero(ticks >= 4) >= 5
    return bool(is_varied and not is_rounding and np.mean(abs(sizes / tick - ticks) < 0.06) > 0.9)


def _like_quiet_percent(sample: Array) -> bool:
    """Rounded as nobody rounds decimals, or earning steadily what no asset does in decimals."""
    if len(sample) < 30:
        return False
    surely_earned = sample.mean() - 3 * sample.std() / np.sqrt(len(sample))
    return bool(surely_earned > _FASTEST_GROWTH or (sample == sample.round(3)).all())
