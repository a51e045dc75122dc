import pytest
from hypothesis import given
from hypothesis import strategies as st

from volfit.ingest.reading.addresses import database_url
from volfit.ingest.reading.secrets import is_url


@given(st.text("ab1@:/?#&! []", min_size=1), st.sampled_from(["", "?application_name=a@b"]))
def test_a_password_may_hold_any_mark(password, parameters):
    url = database_url(f"postgresql://me@corp:{password}@db:5433/risk{parameters}")
    found = url.username, url.password, url.host, url.port, url.database
    assert found == ("me@corp", password, "db", 5433, "risk")
    assert url.query.get("application_name") == ("a@b" if parameters else None)


def test_postgresql_is_reached_by_the_driver_that_the_extra_installs():
    for scheme in "postgres", "postgresql":
        assert database_url(f"{scheme}://db/risk").drivername == "postgresql+psycopg"
    assert database_url("postgresql+pg8000://db/risk").drivername == "postgresql+pg8000"


@pytest.mark.parametrize("path", ["a.db", r"C:\me@corp\a.db", "/home/me@corp/a.db", "day=1/a.db"])
def test_an_odd_path_is_still_a_path(path):
    assert not is_url(path)
