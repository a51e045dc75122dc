import json
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

import volfit
from volfit.assessment import assess
from volfit.cli.main import app

CONFIGS = Path(__file__).parents[3] / "configs"


@pytest.fixture
def pin(desk):
    assert desk.command("pin", "--to", desk.folder / "pins" / "pin.yaml").exit_code == 0
    return desk.folder / "pins" / "pin.yaml"


def causes(pin):
    return {move.name: move.causes for move in volfit.verify(pin).moves}


@pytest.mark.parametrize("config", sorted(path.name for path in CONFIGS.glob("*.yaml")))
def test_the_shipped_configs_hold_their_pins(config):
    assert volfit.verify(CONFIGS / "pins" / config)


def test_a_pin_is_small_needs_no_store_and_outlives_new_data_and_a_move(desk, pin, rates):
    assert pin.stat().st_size < 4000 and not desk.output.exists()
    desk.save(rates.loc["2017":"2020", ["USD", "GBP", "JPY"]])
    moved = desk.folder.rename(desk.folder.with_name("moved"))
    found = volfit.verify(moved / "pins" / "pin.yaml")
    assert found and found.checked == 3


def test_restated_data_is_blamed(desk, pin, prices):
    prices.loc["2020-03-02", "GBP"] *= 1.005
    desk.save(prices.drop(columns="JPY"))
    assert causes(pin) == {"GBP": ("data",), "JPY": ("data",)}
    answer = CliRunner().invoke(app, ["verify", str(pin)])
    assert answer.exit_code == 1
    assert "GBP: caused by the data" in answer.stdout and "  alpha was 0." in answer.stdout
    assert json.loads(CliRunner().invoke(app, ["verify", str(pin), "--json"]).stdout)["ok"] is False


def test_a_changed_config_is_blamed_apart_from_the_data(desk, pin, prices):
    prices.loc["2020-03-02", "GBP"] *= 1.005
    desk.save(prices)
    desk.configure({"columns": ["USD", "GBP"]}, model={"window": 500})
    assert causes(pin) == {"USD": ("config",), "GBP": ("data", "config"), "JPY": ("config",)}
    assert "model.window: 2500 -> 500" in volfit.verify(pin).config_changes


def test_a_renamed_file_moves_nothing(desk, pin):
    (desk.folder / "prices.csv").rename(desk.folder / "new.csv")
    desk.configure({"path": "new.csv"})
    assert volfit.verify(pin)


def test_the_software_is_blamed_when_nothing_else_changed(pin, monkeypatch):
    real = assess.fit_many
    monkeypatch.setattr(assess, "fit_many", lambda xs, model, **_: real([x[1:] for x in xs], model))
    assert set(causes(pin).values()) == {("software",)}


def test_tolerances_can_be_edited_and_survive_pinning_again(desk, pin, prices):
    content = yaml.safe_load(pin.read_text())
    content["tolerances"] = loose = {"params": 0.5, "std_errors": 0.5, "figures": 0.1, "loglik": 5}
    pin.write_text(yaml.safe_dump(content))
    prices.loc["2020-03-02", "GBP"] *= 1.001
    desk.save(prices)
    assert volfit.verify(pin)
    volfit.pin(desk.config, pin)
    assert yaml.safe_load(pin.read_text())["tolerances"] == loose


def test_another_file_is_neither_overwritten_nor_verified(desk):
    before = desk.config.read_text()
    with pytest.raises(volfit.SettingError, match="left alone"):
        volfit.pin(desk.config, desk.config)
    assert desk.config.read_text() == before
    with pytest.raises(volfit.SettingError, match=r"not a pin.*--run latest"):
        volfit.verify(desk.config)


def test_a_pin_in_format_1_opens_and_its_estimates_hold(tmp_path):
    """The file is never to be regenerated: it stands for those that users hold."""
    text = (Path(__file__).parent / "fixtures" / "desk_format_1.yaml").read_text()
    # The shipped config as it was then, before it inverted the rates.
    config = (CONFIGS / "desk.yaml").read_text().replace("invert: true", "")
    (tmp_path / "desk.yaml").write_text(config.replace("../data", "data"))
    (tmp_path / "data").symlink_to(CONFIGS.parent / "data")
    text = text.replace("../data", "data").replace("../desk.yaml", "desk.yaml")
    (path := tmp_path / "pin.yaml").write_text(text)
    found = volfit.verify(path)
    assert (found.checked, found.config_changes) == (9, ())
    # Simulated and portfolio figures have changed since, as the changelog says.
    moved = [line for move in found.moves if move.name != "portfolio" for line in move.details]
    assert moved
    assert all("_10d was" in line for line in moved)


@pytest.mark.parametrize(
    "keys",
    [
        {"positions": "gone.csv"},
        {"default_rates": [{"name": "loans", "path": "gone.csv"}]},
        {"data": [{"path": name, "kind": "price"} for name in ("prices.csv", "gone.csv")]},
    ],
)
def test_nothing_is_pinned_while_a_file_cannot_be_read(desk, pin, keys, caplog):
    before = pin.read_text()
    desk.configure(**keys)
    answer = desk.command("pin", "--to", pin)
    assert (answer.exit_code, answer.stdout, pin.read_text()) == (2, "", before)
    assert "Nothing was pinned" in caplog.text and "gone.csv" in caplog.text


def test_a_series_that_is_pinned_without_figures_is_named(desk, prices, caplog):
    desk.save(prices.assign(FLAT=1.0))
    volfit.pin(desk.config, desk.folder / "pin.yaml")
    assert "without figures: 'FLAT'" in caplog.text
