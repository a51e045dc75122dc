import re
from dataclasses import fields
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from volfit.config import Config, Settings, load_config
from volfit.config.document import MAX_BYTES
from volfit.config.loading import _sections
from volfit.config.model import ModelSettings
from volfit.config.sources import DataSource, DefaultRateJob, SeriesRules
from volfit.errors import SettingError
from volfit.fitting import Model
from volfit.ingest import ReadOptions, Rules
from volfit.options.credit import DefaultRateOptions

ROOT = Path(__file__).parents[2]
LEAST = "name: desk\ndata:\n  - path: rates.csv\noutput: out\n"


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (path := tmp_path / "desk.yaml").write_bytes(text.encode(encoding))
        return load_config(path)

    return load


@pytest.fixture
def refusal(load):
    def refusal(text, encoding="utf-8"):
        with pytest.raises(SettingError) as caught:
            load(text, encoding)
        return str(caught.value)

    return refusal


def test_a_bare_key_asks_for_an_optional_section_and_null_does_not(load, refusal):
    held = f"{LEAST}positions: {{USD: 1}}\n"
    bare = load(f"{held}covariance:\nmargin:  # the default\nstress:\n")
    spelt_out = load(f"{held}covariance: {{}}\nmargin: {{}}\nstress: {{worst year: }}\n")
    assert bare.record() == spelt_out.record() and bare.covariance and bare.margin and bare.stress
    assert load(f"{held}covariance: null\nmargin: ~\nlimits:\n").record() == load(held).record()
    assert "give `positions` too" in refusal(f"{LEAST}margin:\n")


def test_three_keys_are_enough(load, tmp_path):
    config = load(LEAST)
    assert config.model.models() == (Model(),) and config.model.window == 2500
    assert (config.risk.var, config.risk.es, config.risk.horizons) == (0.99, 0.975, (1,))
    assert config.data[0].location(config.folder) == str(tmp_path / "rates.csv")
    assert config.store_location() == tmp_path / "out" / "volfit.db"


def test_yaml_does_not_guess_types(load):
    config = load(
        "name: 2024\noutput: no\n"
        "data: {path: a.csv, columns: [NO, 0700, ON, 1e3, 'null', NULL, 12:30], adjusted: yes}\n"
        "model: {fixed: {omega: 1e-6}}\n"
        "positions: {NO: 1_000_000, 0700: -2.5e6}\n"
        "series: {0700: {accept: 2015-01-15, exclude: [20150116, 12], adjust: {2014-05-15: 5}}}\n"
        "risk: {var: 99.9%, horizons: 10}\n"
    )
    assert (config.name, config.output) == ("2024", "no")
    assert config.data[0].columns == ("NO", "0700", "ON", "1e3", "null", "NULL", "12:30")
    assert config.data[0].adjusted is True
    assert config.model.fixed == {"omega": 1e-6}
    assert config.positions == {"NO": 1e6, "0700": -2.5e6}
    rules = config.series["0700"]
    assert (rules.accept, rules.exclude) == ((date(2015, 1, 15),), (date(2015, 1, 16), 12))
    assert rules.adjust == {date(2014, 5, 15): 5}
    assert (config.risk.var, config.risk.horizons) == (0.999, (1, 10))
    assert Settings.model_validate(config.record()).record() == config.record()


def test_every_problem_is_reported_at_once_by_key_and_line(refusal):
    message = refusal(
        "name: desk\n"
        "data:\n"
        "  - {path: a.csv, kind: prices, colums: [A], timezone: Tokio}\n"
        "model: {vol: gjrr, dist: student, windw: 500}\n"
        "risk: {var: 99, horizons: [0, ten]}\n"
        "window: 500\n"
        "name: again\n"
    )
    assert "has 12 problems" in message
    for expected in [
        r"data\[0\].kind \(line 3\).*Did you mean 'price'",
        r"data\[0\].colums \(line 3\).*Did you mean 'columns'",
        r"data\[0\].timezone \(line 3\).*Asia/Tokyo",
        r"model.vol \(line 4\).*Did you mean 'gjr'",
        r"model.dist \(line 4\): must be one of normal, t,",
        r"model.windw \(line 4\).*Did you mean 'window'",
        r"risk.var \(line 5\).*such as 0.99",
        r"risk.horizons\[0\] \(line 5\): must be a whole number, from 1 to 1,000",
        r"risk.horizons\[1\] \(line 5\): must be a whole number; got 'ten'",
        r"window \(line 6\).*belongs under model",
        r"name \(line 1\): is given again on line 7",
        r"output \(line 1\): is required",
    ]:
        assert re.search(expected, message), expected


@pytest.mark.parametrize(
    ("addition", "words"),
    [
        ("positions: {USD: 1,000,000}", "positions.000 (line 5): has no value"),
        ("positions:\n  USD: 1,000", "must be a plain number"),
        ("positions: {USD: .nan, GBP: inf}", "2 problems"),
        ("risk: {var: 0,99}", "risk.99"),
        ("risk: {var:0.99}", "Put a space after the colon"),
        ("risk: {paths: 5000}", "only with horizons"),
        ("risk: {var: 0.9999, horizons: 10, paths: 5000}", "paths must be 100,0"),
        ("risk: {horizons: 1000, paths: 1000000}", "over the limit"),
        ("model: {vol: garch, ar: 1}", "only with mean 'arma'"),
        ("model: {fixed: {alpah: 0.1}}", "Did you mean 'alpha'"),
        ("model: {fixed: {alpha: 7}}", "alpha"),
        ("model: {vol: egarch, variance_targeting: true}", "variance_targeting needs"),
        ("model: {criterion: aic}", "only with candidates"),
        ("model: {candidates: [{vol: gjr}, {decay: 0.9}]}", "in candidates[1], decay"),
        ("model: {mean_regressors: {series: VIX}}", "mean_regressors[0].lag (line 5): is required"),
        ("model: {mean_regressors: {series: VIX, lag: 0}}", "day being forecast"),
        ("regressors: {path: vix.csv}", "would go unused"),
        ("series: {CHF: {accept: 15/01/2015}}", "must be a date such as 2015-01-15"),
        ("series: {CHF: {adjust: {2015-01-15: 0}}}", "must be above 0"),
        ("series: {CHF: {calendar: NYSEE}}", "Did you mean 'NYSE'"),
        ("default_rates: [{name: a, path: x}, {name: a, path: y}]", "two jobs named 'a'"),
        ("default_rates: {name: a, url: 'sqlite:///x'}", "a url with its query"),
        ("webhook: file:///tmp/x", "http(s)"),
        ("model:\n\tvol: gjr", "Use spaces, not tabs"),
        ('store: "C:\\desk\\volfit.db"', "single quotes"),
        ("model:\xa0\n  vol: gjr", "non-breaking space"),
        ("```", "backticks"),
        ("risk: {var: 0.99", "line 5"),
        ("---\nname: second", "not valid YAML"),
        ("? [a, b]\n: c", "where a key belongs"),
    ],
)
def test_a_mistake_is_named(refusal, addition, words):
    assert words in refusal(f"{LEAST}{addition}\n")


@pytest.mark.parametrize("text", ["", "# nothing\n", "- a\n- b\n", "date,USD\n2024-01-02,1.1\n"])
def test_a_file_that_is_no_config(refusal, text):
    assert "is not a config" in refusal(text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(load, encoding):
    text = f"# Zürich, in €\n{LEAST}currency: €\n".replace("\n", "\r\n")
    assert load(text, encoding).currency == "€"


def test_yaml_in_a_code_page_is_refused(refusal):
    assert "Save it as UTF-8" in refusal(f"{LEAST}currency: €\n", "cp1252")


def test_anchors_and_merges(load):
    config = load(
        "name: desk\noutput: out\ndata:\n"
        "  - &usual {path: a.csv, kind: price, adjusted: true}\n"
        "  - {<<: *usual, path: b.csv}\n"
    )
    assert [(s.path, s.kind) for s in config.data] == [("a.csv", "price"), ("b.csv", "price")]


def test_candidates_take_the_sections_settings_as_defaults(load):
    config = load(LEAST + "model: {dist: t, candidates: [{vol: gjr}, {vol: ewma, dist: ged}]}")
    assert config.model.models() == (Model("gjr", "t"), Model("ewma", "ged"))


@pytest.mark.parametrize(
    "line",
    [
        "data: {url: 'postgresql://me:hunter2@db/x', query: q}",
        "data: {path: 'postgresql://me:hunter2@db/x'}",
        "data: postgresql://me:hunter2@db/x",
        "data: {path: a, uri: 'postgresql://me:hunter2@db/x'}",
        "data: {path: a}\nstore: [postgresql://me:hunter2@db/x]",
        "data: {path: a}\nstore: 'postgresql://me:hunter2@db/x",
        "data: {path: a}\nwebhook: hooks.example/hunter2",
    ],
)
def test_no_message_repeats_a_secret(refusal, line):
    assert "hunter2" not in refusal(f"name: desk\noutput: out\n{line}\n")


def test_where_results_go_is_neither_recorded_nor_shown(load, monkeypatch):
    config = load(LEAST + "store: postgresql://me:${PW}@db/x\nwebhook: https://h.example/hunter2\n")
    assert config.record() == load(LEAST).record()
    assert "hunter2" not in repr(config)
    with pytest.raises(SettingError, match="store: The environment variable PW is not set"):
        config.store_location()
    monkeypatch.setenv("PW", "p@ss")
    assert config.store_location() == "postgresql://me:p%40ss@db/x"


def test_limits(refusal):
    assert "limit of 5 MB" in refusal(LEAST + "#" * MAX_BYTES)
    assert "levels deep" in refusal(LEAST + "model: " + "[" * 100 + "]" * 100)
    assert "levels deep" in refusal(LEAST + "model: &self [*self]")
    laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
    )
    assert "500,000 values" in refusal(laughs)
    many = refusal(LEAST + "".join(f"key{n}: 1\n" for n in range(1000)))
    assert many.endswith("and 950 more.")


@pytest.mark.parametrize(
    ("section", "options"),
    [
        (ModelSettings, Model),
        (DataSource, ReadOptions),
        (SeriesRules, Rules),
        (DefaultRateJob, DefaultRateOptions),
    ],
)
def test_every_python_setting_has_a_key(section, options):
    assert {field.name for field in fields(options)} <= set(section.model_fields)


def test_every_key_is_in_the_reference():
    pages = (ROOT / "docs" / "reference" / name for name in ("config.md", "settings.md"))
    reference = "".join(page.read_text() for page in pages)
    keys = {key for _, section in _sections(Config, "") for key in section.model_fields}
    assert {key for key in keys if f"`{key}`" not in reference} == set()


KEYS = sorted({key for _, section in _sections(Config, "") for key in section.model_fields})
SCALARS = st.sampled_from(["1", "0.5", "-1", "t", "gjr", "yes", "~", "''", "2015-01-15", "1e999"])
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(st.sampled_from(KEYS), inner, max_size=4).map(
            lambda items: "{" + ", ".join(f"{k}: {v}" for k, v in items.items()) + "}"
        )
    ),
)


@given(st.dictionaries(st.sampled_from(sorted(Config.model_fields)), VALUES), st.text(max_size=9))
def test_any_yaml_gives_a_config_or_a_message(tmp_path_factory, given_keys, noise):
    keys = {"name": "desk", "data": "{path: a}", "output": "out"} | given_keys
    text = "".join(f"{key}: {value}\n" for key, value in keys.items())
    path = tmp_path_factory.mktemp("any") / "desk.yaml"
    for content in text, text + noise:
        path.write_text(content, encoding="utf-8")
        try:
            config = load_config(path)
        except SettingError as error:
            assert str(path) in str(error)
        else:
            assert Settings.model_validate(config.record()).changes_to(config) == []


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("risk: {level: 0.99}", "it is 'var', under risk"),
        ("model: {es_level: 0.99}", "it is 'es', under risk"),
        ("horizon: 10", "It belongs under risk."),
        ("stress: {crash: {replay: 2008, start: 2007}}", "The settings here are period"),
        ("positions: {USD: 5,000}", "a comma has cut it from a number"),
        ("model: {vol: ewma, decay: 0.2}", "model.decay (line 5): must be 'estimate' or from 0.5"),
    ],
)
def test_a_newcomers_slip_gets_the_right_hint(refusal, text, hint):
    assert hint in refusal(LEAST + text)


@pytest.mark.parametrize(
    "line",
    [
        "webhook_format: {}",
        "seed: {}",
        "alerts: {{var_move: '{}'}}",
        "positions: {}",
        "model: {{vol: '{}'}}",
        "webhook:{}: x",
        "web_hook: {}",
    ],
)
def test_a_webhooks_address_under_another_key_is_not_echoed(tmp_path, line):
    address = "https://hooks.example.com/services/T0/s3cret"
    path = tmp_path / "desk.yaml"
    path.write_text(f"name: desk\ndata: [{{path: p.csv}}]\noutput: out\n{line.format(address)}\n")
    with pytest.raises(SettingError, match=r"\(line 4\)") as refusal:
        load_config(path)
    assert "s3cret" not in str(refusal.value) and "example" not in str(refusal.value)
