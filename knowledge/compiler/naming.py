"""Names for a query's columns and CTEs."""

import re
from collections.abc import Callable
from itertools import count

from sqlglot import exp

# PostgreSQL cuts names at 63 bytes, after which two could be the same.
_MAX_BYTES = 58


class Namer:
    def __init__(self, is_reserved: Callable[[str], object] = lambda _: False) -> None:
        self._is_reserved = is_reserved
        self._taken: set[str] = set()

    def new(self, *preferred: str) -> str:
        """The first of these that is free, or else the last with a number."""
        names = [re.sub(r"\W", "_", name).encode()[:_MAX_BYTES].decode(errors="ignore") for name in preferred]
        numbers = count(2)
        while not (name := next(filter(self._is_free, names), None)):
            names.append(f"{names[len(preferred) - 1]}_{next(numbers)}")
        self._taken.add(name.casefold())
        return name

    def _is_free(self, name: str) -> bool:
        return name.casefold() not in self._taken and not self._is_reserved(name)


class CteList:
    """A query's WITH clause, as it is gathered."""

    def __init__(self, is_reserved: Callable[[str], object]) -> None:
        self._names = Namer(is_reserved)
        self.bodies: dict[str, exp.Query] = {}

    def add(self, preferred: str, body: exp.Query) -> str:
        """Gives the name to read it by."""
        name = self._names.new(preferred)
        self.bodies[name] = body
        return name

    def read_by(self, query: exp.Query) -> dict[str, exp.Query]:
        """Return the CTEs that a query reads, directly or through others, in their order."""
        wanted = {table.name for table in query.find_all(exp.Table)}
        for name, body in reversed(self.bodies.items()):
            wanted |= {table.name for table in body.find_all(exp.Table)} if name in wanted else set()
        return {name: body for name, body in self.bodies.items() if name in wanted}
