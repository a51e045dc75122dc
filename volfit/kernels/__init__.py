"""Formulas in, compiled loops out. Nothing here knows a model by name.

`formula` records ordinary numpy arithmetic as a graph, `derivatives` extends the graph by the
chain rule, `elementary` spells out exp and log so that they vectorise, `emitter` writes it as LLVM
code that runs several jobs side by side, and `kernel` caches and calls the result. `newton` climbs
any such kernel from many starts at once.
"""

from volfit.kernels import formula, functions

formula.FUNCTIONS.update(functions.SPELLINGS)
