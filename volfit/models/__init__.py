"""The volatility equations, a file each. A new one is a class and a line in `MODELS`."""

from volfit.models.aparch import Aparch
from volfit.models.base import OMEGA, Volatility
from volfit.models.component import Component
from volfit.models.egarch import Egarch
from volfit.models.garch import Arch, Garch, Gjr
from volfit.models.integrated import Ewma, Igarch
from volfit.models.ngarch import Ngarch
from volfit.models.tarch import Tarch
from volfit.parameters import Parameter

MODELS: dict[str, type[Volatility]] = {
    "arch": Arch,
    "garch": Garch,
    "gjr": Gjr,
    "tarch": Tarch,
    "egarch": Egarch,
    "aparch": Aparch,
    "ngarch": Ngarch,
    "igarch": Igarch,
    "ewma": Ewma,
    "cgarch": Component,
}
