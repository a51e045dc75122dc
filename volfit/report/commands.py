"""The commands that the page and the terminal offer, as the words that follow the config."""

from datetime import timedelta
from math import ceil, copysign

from volfit.portfolios.positions import TOTAL
from volfit.store.actions import Action
from volfit.store.book_records import Cut
from volfit.store.records import Run

_USUAL_APPROVAL = timedelta(7)


def signing(run: Run, action: Action) -> tuple[object, ...]:
    """Nothing, unless a sign-off would clear the action. The note is for its signer to write."""
    if action.status != "breach":
        return ()
    until = run.as_of + _USUAL_APPROVAL
    approval = ("--approve", action.subject[0], "--until", until) if action.kind == "limit" else ()
    return "--run", run.label, *approval, "--note", ""


def size_of(cut: Cut) -> int:
    """In whole units or money, and never short of what is needed."""
    size = (cut.amount if cut.quantity is None else cut.quantity) or 0
    return int(copysign(ceil(round(abs(size), 6)), size))


def trying(run: Run, cut: Cut) -> tuple[object, ...]:
    """`volfit what-if` takes no instrument's terms."""
    if cut.instrument:
        return ()
    units = ["--quantity"] * (cut.quantity is not None)
    return f"{cut.series}={size_of(cut)}", *units, "--book", cut.book or TOTAL, "--run", run.label
