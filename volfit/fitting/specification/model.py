"""A model's settings, checked against the registries and against each other."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from volfit.distributions import DISTRIBUTIONS
from volfit.errors import SettingError, suggestion
from volfit.models import MODELS, Volatility
from volfit.models.switching import Switching
from volfit.options.declaring import options_of, require_choice
from volfit.options.model import RISKMETRICS_DECAY, ModelOptions

_WINDOW_OPTIONS = ("lags", "truncation")
_SHORT = "arch, garch, gjr, tarch, egarch, aparch, ngarch or gas, with no order above 1"


@dataclass(frozen=True, repr=False)
class Model(ModelOptions):
    """What to fit. A setting that the model would not use is an error.

    Parameters
    ----------
    vol : str, default "garch"
        The volatility equation: a key of `volfit.models.MODELS`, such as "gjr" or "egarch".
    dist : {"normal", "t", "skewt", "ged", "jsu"}, default "normal"
        For vol "auto" and "gas", "t" takes the place of "normal".
    mean : {"constant", "zero", "arma"}, default "constant"
    p, o, q : int, optional
        Lags of the shock, of its asymmetric part and of the variance. Default: the equation's.
    lags : int or sequence of int, optional
        The days in each of HARCH's means (1, 5 and 22), or in the window of MIDAS (22) or MF2 (63).
        For GARCH-MIDAS, the months of realised variance or the figures of its driver (12).
    truncation : int, default 1000
        The lags that FIGARCH keeps.
    ar, ma : int, optional
        The orders of an "arma" mean: 1 and 1 unless either is given.
    in_mean : {"volatility", "variance"}, optional
    decay : float or "estimate", default 0.94
        EWMA's.
    presample : {"backcast", "sample", "stationary"}, default "backcast"
        The rule for the days before the first: arch's, the published benchmarks', or MSGARCH's.
    variance_targeting : bool, default False
    fixed : mapping of str to float, optional
        Parameters to hold, in the unit of the returns.
    max_persistence : float, optional
    pool : bool, default False
        With vol "auto", the series of a table or a source learn from each other's surprises.
    regimes : {1, 2, 3}, default 1
        With more than one, a hidden Markov chain switches among so many copies of the equation.
    publication_lag : int, optional
        For vol "garchmidas" with a driver: the days from the end of a figure's week, month or
        quarter to its release.

    Examples
    --------
    >>> volfit.Model("gjr", "t", fixed={"nu": 6}).label
    'GJR(1,1,1)-t, nu = 6'
    """

    def __post_init__(self) -> None:
        require_choice("vol", self.vol, MODELS)
        require_choice("dist", self.dist, DISTRIBUTIONS)
        super().__post_init__()
        self._check_dist()
        self._check_windows()
        self._check_orders()
        self._check_restrictions()

    def _check_dist(self) -> None:
        dists = MODELS[self.vol].dists
        # Under the normal, a few large moves would steer auto's members.
        if self.dist == "normal" and (self.vol == "auto" or (dists and "normal" not in dists)):
            object.__setattr__(self, "dist", dists[0] if dists else "t")
        if dists and self.dist not in dists:
            raise SettingError(f"vol {self.vol!r} takes dist {' or '.join(map(repr, dists))}.")

    def __repr__(self) -> str:
        given = ((name, getattr(self, name), usual) for name, usual in _DEFAULTS.items())
        shown = (f"{n}={own!r}" for n, own, usual in given if own != usual or n in ("vol", "dist"))
        return f"Model({', '.join(shown)})"

    def _check_windows(self) -> None:
        for name in _WINDOW_OPTIONS:
            if getattr(self, name) is not None and name not in MODELS[self.vol].options:
                users = ", ".join(repr(vol) for vol, each in MODELS.items() if name in each.options)
                raise SettingError(f"{name} is used only with vol {users}, not {self.vol!r}.")
        if self.lags is not None:
            if not self.lags:
                raise SettingError("lags needs at least one number of days.")
            object.__setattr__(self, "lags", tuple(sorted(self.lags)))

    def _check_orders(self) -> None:
        equation = MODELS[self.vol]
        for name in "poq":
            is_set = getattr(self, name) not in (None, getattr(equation, name))
            if is_set and name not in equation.orders:
                hint = " For asymmetry, use vol 'gjr'." if name == "o" else ""
                raise SettingError(f"vol {self.vol!r} has no order {name} to set.{hint}")
        for name in ("ar", "ma"):
            if getattr(self, name) is not None and self.mean != "arma":
                raise SettingError(f"{name} is used only with mean 'arma', not {self.mean!r}.")
        if self._equation.p + self._equation.o == 0 and not self._equation.windows():
            raise SettingError("The variance needs at least one lag of the shock: raise p.")
        if self.mean == "arma" and self.arma == (0, 0):
            raise SettingError("mean 'arma' needs ar or ma above 0; otherwise use 'constant'.")

    def _check_restrictions(self) -> None:
        if self.regimes > 1 and not self._equation.is_short:
            raise SettingError(f"regimes needs vol {_SHORT}.")
        if self.presample == "stationary" and not self._equation.is_short:
            raise SettingError(f"presample 'stationary' needs vol {_SHORT}.")
        if self.publication_lag is not None and not self._equation.driven():
            raise SettingError(
                f"publication_lag is used only with vol 'garchmidas', not {self.vol!r}."
            )
        if self.pool and self.vol != "auto":
            raise SettingError(f"pool is used only with vol 'auto', not {self.vol!r}.")
        if self.max_persistence and self.volatility.first_step and not self.volatility.members:
            raise SettingError(f"max_persistence cannot apply: {self.vol!r} is by least squares.")
        if self.decay is not None:
            if self.vol != "ewma":
                raise SettingError(f"decay is used only with vol 'ewma', not {self.vol!r}.")
            if self.decay not in ("estimate", self.fixed.get("decay", self.decay)):
                raise SettingError("decay is also in fixed, with another value.")
        if self.volatility.integrated and (self.variance_targeting or self.max_persistence):
            setting = "variance_targeting" if self.variance_targeting else "max_persistence"
            raise SettingError(f"{setting} cannot apply: vol {self.vol!r} has persistence 1.")

    @classmethod
    def of(
        cls, model: "Model | Mapping[str, Any] | str | None" = None, /, **settings: Any
    ) -> "Model":
        """A model from a Model, a mapping of settings or a `vol` name, with further settings."""
        if isinstance(model, str):
            model = {"vol": model}
        if isinstance(model, Mapping):
            return cls.of(**{str(name): value for name, value in model.items()} | settings)
        if not (model is None or isinstance(model, Model)):
            raise SettingError(f"A model is a Model or a mapping of settings; got {model!r}.")
        for name in settings:
            if name not in _DEFAULTS:
                raise SettingError(f"There is no setting {name!r}.{suggestion(name, _DEFAULTS)}")
        if model is None:
            return cls(**settings)
        return replace(model, **settings) if settings else model

    @cached_property
    def volatility(self) -> Volatility:
        if self.regimes == 1:
            return self._equation
        shocks = DISTRIBUTIONS[self.dist]
        return Switching(equation=self._equation, shocks=shocks, regimes=self.regimes)

    @cached_property
    def _equation(self) -> Volatility:
        equation = MODELS[self.vol]
        given = {name: getattr(self, name) for name in (*"poq", *equation.options)}
        return equation(**{name: value for name, value in given.items() if value is not None})

    @property
    def takes_realised(self) -> bool:
        return self.vol == "auto" or bool(MODELS[self.vol].measures)

    @property
    def arma(self) -> tuple[int, int]:
        if self.mean == "arma" and self.ar is None and self.ma is None:
            return 1, 1
        return self.ar or 0, self.ma or 0

    @property
    def days_held_back(self) -> int:
        """The first days, which serve only as lagged returns."""
        return 0 if self.presample == "sample" else max(self.arma[0], self.presample != "backcast")

    @property
    def held(self) -> dict[str, float]:
        """Every parameter that is not estimated, with its value."""
        if self.vol != "ewma" or self.decay == "estimate":
            return dict(self.fixed)
        return {"decay": float(self.decay or RISKMETRICS_DECAY), **self.fixed}

    @cached_property
    def label(self) -> str:
        """Such as 'GJR(1,1,1)-t, ARMA(1,0) mean'."""
        shape = self.volatility.shape
        parts = [f"{self.vol.upper()}{f'({shape})' if shape else ''}-{self.dist}"]
        notes = {
            "pooled": self.pool,
            f"{self.regimes} regimes": self.regimes > 1,
            f"publication lag {self.publication_lag}": self.publication_lag is not None,
            f"{self.truncation} lags": self.truncation,
            "zero mean": self.mean == "zero",
            "ARMA({},{}) mean".format(*self.arma): self.mean == "arma",
            f"{self.in_mean} in mean": self.in_mean,
            **{f"{name} = {value:g}": True for name, value in self.held.items()},
            "estimated decay": self.decay == "estimate",
            f"{self.presample} presample": self.presample != "backcast",
            "variance targeting": self.variance_targeting,
            f"persistence <= {self.max_persistence or 1:g}": self.max_persistence,
        }
        return ", ".join([*parts, *(note for note, applies in notes.items() if applies)])

    def settings(self) -> dict[str, Any]:
        """The keywords that make this model: vol, dist, mean and any other that was set."""
        values = {name: getattr(self, name) for name in _DEFAULTS}
        values["lags"] = self.lags and list(self.lags)  # as it comes back from JSON
        always = ("vol", "dist", "mean")
        return {k: v for k, v in values.items() if k in always or v != _DEFAULTS[k]}


_DEFAULTS = {name: option.default for name, option in options_of(Model).items()}
ModelLike = Model | Mapping[str, Any] | str | None
EWMA = Model("ewma", mean="zero")  # RiskMetrics': the last fallback, and every backtest's benchmark
