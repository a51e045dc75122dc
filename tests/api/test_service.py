import shutil

from tests.report.desks import prices, write_desk
from volfit import pipeline
from volfit.config import load_config


def test_a_store_that_is_made_anew_is_the_one_served(tmp_path, connect, monkeypatch):
    monkeypatch.setattr("volfit.report.render_run", lambda *_, brief: "")
    config = write_desk(tmp_path, prices())
    pipeline.run(config, "2025-12-30")
    with connect(config) as client:
        assert client.get("/api/runs/latest").json()["as_of"] == "2025-12-30"
        shutil.rmtree(output := load_config(config).output_folder)
        assert client.get("/health").json()["status"] == "no_store"
        assert client.get("/api/runs/latest").status_code == 503 and not output.exists()
        pipeline.run(config, "2025-12-29")
        assert client.get("/api/runs/latest").json()["as_of"] == "2025-12-29"
