"""What a desk does after a run, by command and over HTTP, each beside that run."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from fastapi.testclient import TestClient

from benchmarks.daily_run import simulated_returns, timed, write_prices
from benchmarks.timing import best_of
from volfit.api import create_app


def write_desk(folder: Path, series: int) -> Path:
    write_prices(folder / "prices.csv", simulated_returns(series))
    rows = [(f"desk{i % 5}/book{i % 50}", f"S{i}", 1e5 * (i % 7 - 2.5)) for i in range(series)]
    held = pd.DataFrame(rows, columns=["book", "series", "amount"])
    held.assign(sector=held.index % 11).to_csv(folder / "held.csv", index=False)
    (config := folder / "desk.yaml").write_text(
        "name: benchmark\ndata: {path: prices.csv, kind: price}\nmodel: {vol: gjr, dist: t}\n"
        "positions: {path: held.csv, tags: sector}\noutput: out\n"
    )
    return config


def commands(config: Path, before: str) -> Iterator[tuple[str, float]]:
    for name, *arguments in (
        ("what-if", "S0=1e6"),
        ("history",),
        ("diff", before, "latest"),
        ("sign", "--note", "Seen"),
        ("settle", "S0", "accept", before),
    ):
        yield f"volfit {name}", timed(name, config, *arguments)[0]


def requests(config: Path) -> Iterator[tuple[str, float]]:
    """The first request for a run's portfolio opens it, and later ones find it open."""
    prices = pd.read_csv(config.with_name("prices.csv"), usecols=range(11)).to_csv(index=False)
    trade = {"trades": [{"series": "S0", "amount": 1e6}]}
    hedges = {"series": ["S0", "S1", "S2"]}
    with TestClient(create_app(config), base_url="http://localhost") as client:

        def seconds(method: str, path: str, repeats: int = 2, **sent: object) -> float:
            return best_of(lambda: client.request(method, path, **sent).raise_for_status(), repeats)

        what_if = partial(seconds, "POST", "/api/runs/latest/what-if", json=trade)
        yield "The first what-if over HTTP", what_if(1)
        yield "A later one", what_if()
        yield "Risk by tag", seconds("GET", "/api/runs/latest/breakdown")
        yield "Three hedges", seconds("POST", "/api/runs/latest/hedges", json=hedges)
        yield "An upload of ten series", seconds("POST", "/fit", files={"file": ("a.csv", prices)})


def measure() -> Iterator[tuple[str, float, float]]:
    for series in 50, 5_000:
        with TemporaryDirectory() as folder:
            config = write_desk(Path(folder), series)
            before = pd.read_csv(config.with_name("prices.csv"), usecols=[0]).iloc[-2, 0]
            timed("run", config, "--as-of", before)
            run, _ = timed("run", config)
            for work, seconds in (*requests(config), *commands(config, before)):
                yield f"{work}, {series:,} positions, against the run", seconds, run
