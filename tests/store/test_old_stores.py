"""The stores that earlier versions wrote, each beside the results.json of its runs."""

import gzip
import json

import pytest

import volfit
from tests.store.make_fixture import FIXTURES, LOANS, prices, write_desk
from tests.store.redrawing import redraw
from volfit import pipeline, what_if
from volfit.store.records import RUN_JSON


@pytest.fixture(params=sorted(FIXTURES.iterdir()), ids=lambda path: path.name)
def fixture(request):
    return request.param


@pytest.fixture
def config(fixture, tmp_path):
    (tmp_path / "out").mkdir()
    store = gzip.decompress((fixture / "volfit.db.gz").read_bytes())
    (tmp_path / "out" / "volfit.db").write_bytes(store)
    return write_desk(tmp_path)


def assert_holds(now, then):
    """Everything that was written is read; fields may have been added since."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


def test_it_opens_whole(fixture, config):
    published = {path.stem: json.loads(path.read_text()) for path in sorted(fixture.glob("*.json"))}
    with pipeline.open_store(config) as store:
        assert store.runs().index.tolist() == list(published)
        for label, then in published.items():
            run = store.run(label)
            assert_holds(RUN_JSON.dump_python(run, mode="json"), then)
            seen = prices().loc[: then["as_of"]].round({"USD": 3} if run.revision == 2 else {})
            inputs = store.inputs(run)
            assert inputs.files == {"loans": LOANS.encode()}
            for name, column in seen.items():
                assert inputs.series[name].dates.astype(str).tolist() == seen.index.tolist()
                assert inputs.series[name].values == pytest.approx(column.to_numpy(), rel=1e-15)
            figures = {one["series"]: one["volatility"] for one in then["series"] if one["var"]}
            redrawn = {
                name: fit.next_volatility for name, fit in redraw(store, run, figures).items()
            }
            assert redrawn == pytest.approx(figures, rel=1e-8)


def test_reading_it_writes_nothing(config):
    before = (path := config.parent / "out" / "volfit.db").read_bytes()
    with pipeline.open_store(config) as store:
        assert len(store.history("USD")) == 2
    assert path.read_bytes() == before


def test_its_history_carries_on(config):
    usd = pipeline.run(config).series[0]
    assert (usd.scores[0].days, str(usd.previous.as_of)) == (2, "2015-01-15")
    assert volfit.diff(config, "2015-01-15.1", "2015-01-15.2").table["restated_data"]["USD"] != 0


def test_an_old_es_is_read_with_its_level(config):
    with pipeline.open_store(config) as store:
        assert set(store.history("USD")["es_level"]) == {0.975}


def test_only_the_software_is_blamed_when_an_old_run_comes_out_otherwise(fixture, config):
    if fixture.name == volfit.__version__:
        pytest.skip("this version made it")
    causes = {move.name: move.causes for move in volfit.reproduce(config, "2015-01-15").moves}
    assert "portfolio" in causes and set(causes.values()) == {("software",)}


def test_a_what_if_says_that_it_does_not_start_from_the_published_figures(fixture, config):
    if fixture.name == volfit.__version__:
        pytest.skip("this version made it")
    (note,) = what_if(config, {"USD": 1e6}).notes
    assert "may differ from the published" in note


def test_it_can_be_signed(config):
    with pipeline.open_store(config) as store:
        before = len(store.signoffs())
    assert volfit.sign(config, "Seen", by="risk").signed[-1].note == "Seen"
    with pipeline.open_store(config) as store:
        assert len(store.signoffs()) == before + 1
        assert store.runs()["signed_by"].iloc[-1] == "risk"


def test_the_sign_offs_and_decisions_of_its_time_are_read(fixture, config):
    with pipeline.open_store(config) as store:
        run = store.run()
    is_older = fixture.name < "0.3.0"
    assert [one.note for one in run.decisions] == ([] if is_older else ["No data"])
    assert [(one.note, str(one.approvals[0].until)) for one in run.signed] == (
        [] if is_older else [("The cap ended", "2015-01-20")]
    )
