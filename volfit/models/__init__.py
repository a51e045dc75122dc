"""The volatility equations, a file each. A new one is a class and a line below."""

from typing import Any

from volfit.models.aparch import Aparch
from volfit.models.auto import Auto
from volfit.models.base import OMEGA, Volatility
from volfit.models.component import Component
from volfit.models.egarch import Egarch
from volfit.models.figarch import Figarch
from volfit.models.garch import Arch, Garch, Gjr
from volfit.models.garchmidas import GarchMidas
from volfit.models.gas import Gas
from volfit.models.har import Har, Harq, LogHar
from volfit.models.harch import Harch
from volfit.models.integrated import Ewma, Igarch
from volfit.models.measured import Gjrx, Ngarchx, Tarchx, Trendx
from volfit.models.mf2 import Mf2
from volfit.models.midas import Midas
from volfit.models.ngarch import Ngarch
from volfit.models.realgarch import RealGarch
from volfit.models.riskmetrics import RiskMetrics2006
from volfit.models.tarch import Tarch
from volfit.models.trend import Trend
from volfit.options.registry import Registry
from volfit.parameters import Parameter


def _equation(offered: Any) -> type[Volatility]:
    if not (isinstance(offered, type) and issubclass(offered, Volatility)):
        raise TypeError("it is not a subclass of volfit.models.Volatility")
    offered()  # refuses a class that lacks a method
    return offered


_BUILT_IN: dict[str, type[Volatility]] = {
    "arch": Arch,
    "garch": Garch,
    "gjr": Gjr,
    "tarch": Tarch,
    "egarch": Egarch,
    "aparch": Aparch,
    "ngarch": Ngarch,
    "gas": Gas,
    "igarch": Igarch,
    "ewma": Ewma,
    "trend": Trend,
    "cgarch": Component,
    "figarch": Figarch,
    "harch": Harch,
    "midas": Midas,
    "riskmetrics2006": RiskMetrics2006,
    "mf2": Mf2,
    "garchmidas": GarchMidas,
    "gjrx": Gjrx,
    "tarchx": Tarchx,
    "ngarchx": Ngarchx,
    "trendx": Trendx,
    "realgarch": RealGarch,
    "har": Har,
    "loghar": LogHar,
    "harq": Harq,
    "auto": Auto,
}
MODELS = Registry("volfit.models", _equation, _BUILT_IN)
