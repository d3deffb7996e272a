import os

import environ

from groundbook.embedded.home import Home

# Requests already run side by side, and a pool of maths threads would only spin between small products.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

env = environ.Env()
HOME = Home.configured()
# An embedded installation is one person's, on their own machine, so its defaults are more open.
EMBEDDED = not env.str("DATABASE_URL", "")
