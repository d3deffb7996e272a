"""Lets a package ask one above it a question, which it cannot do by importing it."""

from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Hook(Generic[P, R]):
    """Turns a function's declaration into a call of its one implementation.

    Unlike a signal, it fails when nothing answers, so a missing answer never reads as "nothing to protect".
    """

    def __init__(self, declaration: Callable[P, R]) -> None:
        self._name = declaration.__name__
        self._implementation: Callable[P, R] | None = None

    def implement(self, function: Callable[P, R]) -> Callable[P, R]:
        if self._implementation:
            raise RuntimeError(f"{self._name} already has an implementation.")
        self._implementation = function
        return function

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if self._implementation is None:
            raise RuntimeError(f"Nothing implements {self._name}. Is its app installed?")
        return self._implementation(*args, **kwargs)
