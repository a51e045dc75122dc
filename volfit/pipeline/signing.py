"""Signing a run off: who has seen it, why the VaR was breached, and which excess may stand."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta

from volfit.config import load_config
from volfit.errors import SettingError, listing, suggestion
from volfit.pipeline.daily import ConfigLike, open_store, republish
from volfit.pipeline.dates import DateLike, as_date
from volfit.pipeline.ownership import claim
from volfit.pipeline.settling import signature
from volfit.pipeline.workers import Workers
from volfit.signatures import public
from volfit.store import Run, WritableStore
from volfit.store.signoffs import LONGEST_APPROVAL, Approval, SignOff

ROOM = 1.25  # times the figure that was approved: VaR moves daily, but no approval is boundless

log = logging.getLogger(__name__)


@public
def sign(
    config: ConfigLike,
    note: str = "",
    run: str | date = "latest",
    *,
    approve: Sequence[str] = (),
    until: DateLike | None = None,
    up_to: float | None = None,
    by: str | None = None,
) -> Run:
    """Record a run's sign-off and renew its report, as `volfit sign` does.

    Parameters
    ----------
    config : path
    note : str, optional
        It explains each breach of the total VaR that is open in the run, and is needed for that.
    run : str or date, default "latest"
    approve : sequence of str, optional
        The books or tags whose excess over a limit may stand. Default, with `until`: the only one.
    until : date or str, optional
        The last date that the approval covers.
    up_to : float, optional
        The use of the limit that it covers, such as 1.5. Default: a quarter above the run's.
    by : str, optional
        Default: the user's login name.

    Returns
    -------
    Run
        With its `.signoffs`, and the `.actions` that are still open.

    Examples
    --------
    >>> _ = volfit.run("configs/desk.yaml")
    >>> volfit.sign("configs/desk.yaml", "A quiet day", by="risk").signed[-1].by
    'risk'
    """
    config, (by, at, note) = load_config(config), signature(note, by)
    with open_store(config) as store:  # which refuses to make a store where there is none
        found = store.run(run)
    if later := [one for one in config.decisions if one not in found.decisions]:
        log.warning("Run %s was made without this decision: %s", found.label, later[-1])
    books = [approve] if isinstance(approve, str) else approve
    approvals = tuple(_approvals(found, books, as_date(until, "until"), up_to))
    breaches = tuple(day.date for day in found.open_breaches)
    if (breaches or approvals) and not note:
        why = (
            f"The loss passed the VaR on {breaches[-1]}" if breaches else "This approves an excess"
        )
        raise SettingError(f'{why}, so the sign-off needs a reason: --note "...".')
    signoff = SignOff(found.as_of, found.revision, by, at, note, breaches, approvals)
    left = replace(found, signoffs=(*found.signoffs, signoff)).actions
    with WritableStore(config.store_location(), config.name) as writable:
        claim(config, writable, take_over=False)
        writable.add_signoff(replace(signoff, still_open=tuple(action.name for action in left)))
        return republish(writable, found.label, config, Workers())


def _approvals(
    run: Run, books: Sequence[str], until: date | None, up_to: float | None
) -> Iterator[Approval]:
    if not (books or until or up_to is not None):
        return
    over = [
        use for use in (run.portfolio.limits if run.portfolio else ()) if use.status == "breach"
    ]
    names = list(dict.fromkeys(use.book for use in over))
    if not names:
        raise SettingError(f"Run {run.label} is over no limit, so there is nothing to approve.")
    if not books and len(names) > 1:
        raise SettingError(f"Say which excess with --approve: {listing(names)}.")
    for book in (book for book in books if book not in names):
        hint = suggestion(book, names) or f" These are: {listing(names)}."
        raise SettingError(f"{book!r} is not over a limit in run {run.label}.{hint}")
    if not (until and run.as_of <= until <= run.as_of + timedelta(LONGEST_APPROVAL)):
        raise SettingError(
            f"An approval needs its last date: give --until, from {run.as_of} to a year after."
        )
    for use in (use for use in over if use.book in (books or names)):
        used = use.used or 1
        if up_to is not None and not used <= up_to <= 10 * used:
            raise SettingError(
                f"--up-to is the use of the limit that may stand, such as {ROOM * used:.0%}. "
                f"{use.book} uses {used:.1%} now, so {up_to:.0%} does not fit."
            )
        yield Approval(use.book, use.measure, until, up_to or round(ROOM * used, 2))
