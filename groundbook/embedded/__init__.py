"""PostgreSQL and Redis for an installation that has not been given its own."""

from groundbook.embedded.home import Home, ServiceError
from groundbook.embedded.services import Services

__all__ = ["Home", "ServiceError", "Services"]
