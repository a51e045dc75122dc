"""Before numpy loads: one thread each, as the command has, since tests run side by side."""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
