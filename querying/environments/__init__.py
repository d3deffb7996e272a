"""Running a query in an environment.

Its tables are given the source's names, so that rules, policies and marks know them. A query is governed
and checked under those names, and only its last step puts in the environment's own.
"""

from querying.environments.opening import OpenEnvironment, open_environment

__all__ = ["OpenEnvironment", "open_environment"]
