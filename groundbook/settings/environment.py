import environ

from groundbook.embedded.home import Home

env = environ.Env()
HOME = Home.configured()
# An embedded installation is one person's, on their own machine, so its defaults are more open.
EMBEDDED = not env.str("DATABASE_URL", "")
