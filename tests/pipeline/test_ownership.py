import shutil

import pytest

import volfit


def copy_of(desk, *changes):
    text = desk.config.read_text()
    for old, new in changes:
        text = text.replace(old, new)
    (copy := desk.folder / "copy.yaml").write_text(f"{text}seed: 1\n")
    return copy


@pytest.mark.parametrize("store", ["", "\nstore: own.db"])
def test_two_configs_cannot_share_an_output(desk, store):
    desk.configure(positions={"USD": 1e6})
    desk.run()
    files = {path: path.read_bytes() for path in desk.output.glob("2020*/*")}
    with pytest.raises(volfit.SettingError, match=r"holds the files of .*desk\.yaml"):
        volfit.run(copy_of(desk, ("name: desk", f"name: other{store}")))
    assert {path: path.read_bytes() for path in desk.output.glob("2020*/*")} == files
    assert desk.run().revision == 1


def test_a_copy_does_not_supersede_the_originals_runs(desk, location):
    desk.configure(store=str(location))
    desk.run()
    copy = copy_of(desk, ("output: out", "output: elsewhere"))
    with pytest.raises(volfit.SettingError, match="would supersede them"):
        volfit.run(copy)
    assert desk.labels() == ["2020-03-20.1"]
    assert volfit.run(copy, take_over=True).revision == 2 and volfit.run(copy).revision == 2
    with pytest.raises(volfit.SettingError, match=r"come from .*copy\.yaml"):
        desk.run()


def test_a_config_may_be_edited_renamed_moved_or_copied_with_its_folder(desk, tmp_path):
    desk.run()
    desk.configure(name="renamed")
    assert desk.run().revision == 1
    whole = shutil.copytree(desk.folder, tmp_path / "whole")
    assert volfit.run(whole / "desk.yaml").revision == 1
    moved = copy_of(desk)
    desk.config.unlink()
    assert volfit.run(moved).revision == 2


def test_a_copy_that_gives_the_same_figures_may_run(desk):
    (copy := desk.folder / "copy.yaml").write_text(f"{desk.config.read_text()}workers: 1\n")
    assert desk.run() == volfit.run(copy) == desk.run()


def test_nor_can_two_configs_share_their_backtests(desk, caplog):
    (desk.output / "backtest").mkdir(parents=True)
    (desk.output / "backtest" / ".config").write_text(str(copy_of(desk)))
    assert desk.command("backtest").exit_code == 2 and "holds the files of" in caplog.text
