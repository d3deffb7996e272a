"""The `{key}` placeholders by which a formula names other metrics."""

import re

PLACEHOLDER = re.compile(r"\{\s*(\w[\w.:-]*)\s*\}")


def keys_in(formula: str) -> tuple[str, ...]:
    """Each key once, in the order of first use."""
    return tuple(dict.fromkeys(PLACEHOLDER.findall(formula)))
