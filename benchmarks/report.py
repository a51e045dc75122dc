"""The report of 5,000 series in 50 books, and the server, each beside what else a desk might use.

Run as a script, it also prints the report's size. Opening it needs playwright and chromium.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import httpx
import numpy as np
import pandas as pd

from benchmarks.daily_run import SERIES, simulated_returns, write_prices
from benchmarks.timing import best_of
from volfit import pipeline
from volfit.api.server import listening
from volfit.config import load_config
from volfit.report import render_run


def measure(show_size: bool = False) -> Iterator[tuple[str, float, float]]:
    returns = simulated_returns(SERIES)
    returns[-10:, ::250] = 0  # a few feeds have stopped
    with TemporaryDirectory() as name:
        folder = Path(name)
        write_prices(folder / "prices.csv", returns)
        rows = [
            (f"desk{i % 5}/book{i % 50}", f"S{i}", 1e5 * (i % 7 - 2), f"sector{i % 11}")
            for i in range(SERIES)
        ]
        pd.DataFrame(rows, columns=["book", "series", "amount", "sector"]).to_csv(
            folder / "held.csv", index=False
        )
        (config := folder / "desk.yaml").write_text(
            "name: benchmark\ndata: {path: prices.csv, kind: price}\n"
            "model: {vol: gjr, dist: t}\npositions: {path: held.csv, tags: sector}\n"
            "limits: {desk4/book49: {var: 1000}}\noutput: out\n"
        )
        days = pd.read_csv(folder / "prices.csv", usecols=[0]).iloc[:, 0]
        run = pipeline.run(config, since=days.iloc[-2])  # so that each book has its changes
        report, plain = folder / "out" / str(run.as_of) / "report.html", folder / "plain.html"
        if show_size:
            print(f"{report.stat().st_size / 1e6:.1f} MB; {len(run.actions)} actions")

        results = pd.read_csv(report.with_name("results.csv"))
        with pipeline.open_store(config) as store:
            ours = best_of(lambda: render_run(store, run), 3)
        peer = best_of(lambda: results.to_html(plain), 3)
        yield (
            f"the report of {SERIES:,} series in 50 books, against pandas' table of its results",
            ours,
            peer,
        )
        if chromium := shutil.which("chromium"):
            work = "opening it, finding a series and opening a book, against opening that table"
            yield work, *_opening(chromium, report, plain)
        yield "a GJR-t fit of 2,500 days over HTTP, against arch", *_posting(config, returns[:, 1])


def _opening(chromium: str, report: Path, plain: Path) -> tuple[float, float]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)

        def load(path: Path) -> None:
            with browser.new_page() as page:
                page.goto(path.as_uri(), timeout=0)
                if path == report:
                    page.fill("#search", f"S{SERIES - 1}")
                    page.locator("#series").get_by_text(f"S{SERIES - 1}").wait_for()
                    page.fill("#search", "desk4/book49")
                    page.press("#search", "Enter")
                rows = "#book-positions tbody tr" if path == report else "tbody tr"
                page.locator(rows).first.bounding_box()  # waits for the layout

        return best_of(lambda: load(report), 3), best_of(lambda: load(plain), 1)


def _posting(config: Path, returns: np.ndarray) -> tuple[float, float]:
    from arch import arch_model

    server, listener = listening(load_config(config), "127.0.0.1", 0, None)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/api/fit"
    body = {"returns": returns.tolist(), "vol": "gjr", "dist": "t"}
    (thread := Thread(target=server.run, args=([listener],))).start()
    try:
        with httpx.Client(timeout=60, trust_env=False) as client:
            ours = best_of(lambda: client.post(url, json=body).raise_for_status(), 20)
    finally:
        server.should_exit = True
        thread.join()
    model = arch_model(100 * returns, o=1, dist="t", rescale=False)
    return ours, best_of(lambda: model.fit(disp="off").std_err, 5)


if __name__ == "__main__":
    for work, ours, theirs in measure(show_size=True):
        print(f"{work}: {ours:.3f} s against {theirs:.3f} s, {theirs / ours:.2f}x")
