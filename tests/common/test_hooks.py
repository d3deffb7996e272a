import pytest

from common.hooks import Hook


def test_a_hook_fails_until_it_has_its_one_implementation():
    @Hook
    def doubled(number): ...

    with pytest.raises(RuntimeError, match="Nothing implements doubled"):
        doubled(2)
    doubled.implement(lambda number: 2 * number)
    assert doubled(2) == 4
    with pytest.raises(RuntimeError, match="already has"):
        doubled.implement(abs)
