"""The YAML config: read as text, checked strictly, and frozen.

Its keys, defaults and checks come from `volfit.options`, so a mistake is reported before any data
is read.
"""

from volfit.config.loading import load_config
from volfit.config.settings import AlertsSection, Config, Settings
