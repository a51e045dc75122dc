"""Each function here stands for one in a new process: it has nothing but the cache."""

import pytest

from volfit.kernels.compiling import compiled


def halved(x):
    return x / 2


@pytest.mark.parametrize(
    "spoil",
    [lambda code: code[: len(code) // 2], lambda code: code[:900] + bytes(512) + code[1412:]],
    ids=["truncated", "zeroed"],
)
def test_damaged_code_is_compiled_again_and_kept(tmp_path, monkeypatch, spoil):
    def was_cached():
        function = compiled(halved)
        assert function(3.0) == 1.5
        return bool(function.stats.cache_hits)

    monkeypatch.setenv("VOLFIT_CACHE_DIR", str(tmp_path))
    assert [was_cached(), was_cached()] == [False, True]
    (path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    path.write_bytes(spoil(path.read_bytes()))
    assert [was_cached(), was_cached()] == [False, True]
