"""The registry, by what a model needs."""

from volfit import Model
from volfit.models import MODELS

WITH_REALISED = [vol for vol in MODELS if Model(vol).takes_realised]
SINGLE = [vol for vol in MODELS if vol not in WITH_REALISED]  # one equation, on returns alone
ON_CLOSES = [*SINGLE, "auto"]
