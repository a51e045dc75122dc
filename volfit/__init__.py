"""Volatility models, risk figures, plain MLEs and default rates.

The public names are in `__init__.pyi`, where editors find them. Each loads on first use, so that
importing the package, and `volfit --help`, cost nothing.
"""

from lazy_loader import attach_stub

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = attach_stub(__name__, __file__)
