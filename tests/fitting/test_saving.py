import json

import pytest

import volfit

EDITS = {
    "no model": lambda saved: saved.update(model=None),
    "other shocks": lambda saved: saved["model"].update(dist="normal"),
    "a return": lambda saved: saved["columns"][0].__setitem__(-1, 9.0),
    "a coordinate": lambda saved: saved["coordinates"].update(beta=0.5),
    "a parameter": lambda saved: saved["params"].update(beta=0.5),
    "added days": lambda saved: saved.update(added=5),
    "a lost fallback": lambda saved: saved.update(fallback="It is unsound."),
}


@pytest.mark.parametrize("has_digest", [True, False], ids=["now", "0.1.0"])
@pytest.mark.parametrize("edit", EDITS)
def test_a_changed_fit_is_refused(gjr, edit, has_digest):
    saved = json.loads(gjr.to_json())
    if not has_digest:
        del saved["digest"]
    EDITS[edit](saved)
    with pytest.raises(volfit.InputError, match="damaged or was edited"):
        volfit.Fit.from_json(json.dumps(saved))


def test_one_that_another_program_wrote_out_again_is_not():
    returns = [float(n * n % 7 - 2) for n in range(300)]
    fit = volfit.fit(returns)
    saved = json.loads(
        fit.to_json(), parse_float=lambda x: int(f) if (f := float(x)).is_integer() else f
    )
    again = volfit.Fit.from_json(json.dumps(saved, indent=2, sort_keys=True))
    assert again.next_volatility == pytest.approx(fit.next_volatility, rel=1e-12)


def test_a_changed_joint_fit_is_refused(fx):
    joint = volfit.fit_multivariate(fx[["USD", "GBP"]])
    saved = json.loads(joint.to_json())
    saved["target"][0][1] = saved["target"][1][0] = 0.0
    with pytest.raises(volfit.InputError, match="damaged or was edited"):
        type(joint).from_json(json.dumps(saved))
