"""A stored run's files: the CSV files, results.json and report.html.

They are a view of the store, so a run that was killed or met a full disk gets them from the next.
They are replaced under the store's lock, so runs that race leave the latest revision's.
"""

import re
from hashlib import sha256
from pathlib import Path

from volfit.errors import VolfitError
from volfit.pipeline.export.csv_files import CSV_FILES, csv_files
from volfit.pipeline.export.files import write_together
from volfit.pipeline.workers import Workers
from volfit.store import Run, WritableStore
from volfit.store.records import RUN_JSON
from volfit.store.signoffs import SIGNOFF_JSON

_STAGING = ".staging"
_REPORT = "report.html"


def publish(
    store: WritableStore,
    run: Run,
    output: Path,
    more: dict[str, bytes],
    workers: Workers,
    is_last: bool = True,
) -> Path:
    """Write the files unless they are there already, or a later revision has replaced the run.

    A backfill's earlier dates get a brief report, which a run of that date alone draws in full.
    """
    folder = output / run.as_of.isoformat()
    figures = workers.meanwhile(lambda: more | _figures(run))
    is_whole = has_report(run, output, may_be_brief=not is_last)
    if is_whole and all(_content(folder / name) == own for name, own in figures().items()):
        return folder
    from volfit.report import render_run

    report = {}
    try:
        report[_REPORT] = _sealed(
            render_run(store, run, brief=not is_last).encode(), run, not is_last
        )
    finally:  # a fault in the report must not hold back the figures
        _replace(store, run, report | figures(), folder)
    return folder


def has_report(run: Run, output: Path, may_be_brief: bool) -> bool:
    """A staging folder is what a killed run left, and writing again clears it."""
    page = _content(output / run.as_of.isoformat() / _REPORT)
    is_sealed = any(_is_sealed(page, run, is_brief) for is_brief in {False, may_be_brief})
    return is_sealed and not (output / _STAGING).exists()


def _figures(run: Run) -> dict[str, bytes]:
    """results.json goes last, so where it is this run's, so are the others."""
    return {**csv_files(run), "results.json": RUN_JSON.dump_json(run) + b"\n"}


def _replace(store: WritableStore, run: Run, files: dict[str, bytes], folder: Path) -> None:
    with store.holding(run) as is_latest:
        if not is_latest:
            return
        try:
            stale = {_REPORT, *CSV_FILES} - files.keys()  # an earlier revision may have left them
            staging = folder.with_name(_STAGING)
            write_together({folder / name: files.get(name) for name in (*stale, *files)}, staging)
        except OSError as error:
            raise VolfitError(
                f"Run {run.label} is safe in the store, but its files cannot be written to "
                f"{folder}: {error.strerror}. Put that right and run again."
            ) from None


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def _sealed(page: bytes, run: Run, is_brief: bool) -> bytes:
    """With a digest before its last tag, as the page takes too long to draw just to compare."""
    shown = f"{run.label} {run.fingerprint}{' brief' * is_brief}".encode()
    digest = sha256(b"".join([shown, *map(SIGNOFF_JSON.dump_json, run.signoffs), page])).hexdigest()
    before, *rest = page.rpartition(b"</html>")
    return b"".join([before, f"<!-- sha256 {digest} -->".encode(), *rest])


def _is_sealed(page: bytes, run: Run, is_brief: bool) -> bool:
    return page == _sealed(re.sub(rb"<!-- sha256 \w+ -->", b"", page), run, is_brief)
