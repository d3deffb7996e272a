"""Members' attributes, such as `{"region": ["north", "east"]}`, which row policies filter by."""

import json
import re
from collections.abc import Mapping

from common.errors import InvalidError

AttributeValue = str | int | bool
Attributes = dict[str, list[AttributeValue]]

ATTRIBUTE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
MAX_ATTRIBUTES = 50
MAX_NAME = 100  # characters
MAX_VALUES = 1_000  # of one attribute
MAX_VALUE = 500  # characters
MAX_TEXT = 50_000  # characters in all of a member's values, since every request reads them
_TYPED = re.compile(r'true|false|0|-?[1-9][0-9]{0,18}|"(?:[^"\\]|\\.)*"')
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def valid_attributes(given: Mapping[str, object]) -> Attributes:
    """Return a list of distinct values for each name, or raise an error that says what is wrong."""
    if len(given) > MAX_ATTRIBUTES:
        raise InvalidError(f"A member can have at most {MAX_ATTRIBUTES} attributes.")
    attributes = {valid_name(name): _valid_values(name, given[name]) for name in sorted(given)}
    if sum(len(str(value)) for values in attributes.values() for value in values) > MAX_TEXT:
        raise InvalidError(f"A member's attributes can hold at most {MAX_TEXT:,} characters in all.")
    return attributes


def valid_name(name: str) -> str:
    if len(name) > MAX_NAME or not ATTRIBUTE_NAME.fullmatch(name):
        raise InvalidError(
            f"{name[:MAX_NAME]!r} cannot name an attribute. Use up to {MAX_NAME} ASCII letters, digits and "
            "underscores, and do not start with a digit."
        )
    return name


def read_value(typed: str) -> AttributeValue:
    """Read a value as a person types it: 7 is a number, true a boolean, and north, 007 and "7" are text."""
    if not _TYPED.fullmatch(typed):
        return typed
    try:
        value: AttributeValue = json.loads(typed)
    except ValueError:
        raise InvalidError(f"{typed[:MAX_VALUE]} is in quotes, but is not a JSON string.") from None
    return value


def write_value(value: AttributeValue) -> str:
    """Return the line that `read_value` reads as this value."""
    if isinstance(value, str) and value and value == value.strip() and value.isprintable():
        return json.dumps(value, ensure_ascii=False) if _TYPED.fullmatch(value) else value
    return json.dumps(value)


def _valid_values(name: str, given: object) -> list[AttributeValue]:
    values = given if isinstance(given, list) else [given]
    if not values:
        raise InvalidError(f"{name} has no value. Give it one, or leave the attribute out.")
    if len(values) > MAX_VALUES:
        raise InvalidError(f"{name} can have at most {MAX_VALUES:,} values.")
    valid = [_valid_value(name, value) for value in values]
    # The type is part of the key, since Python holds True and 1 to be equal.
    return list({(type(value), value): value for value in valid}.values())


def _valid_value(name: str, value: object) -> AttributeValue:
    if not isinstance(value, str | int):
        raise InvalidError(f"Each value of {name} must be text, a whole number, true or false.")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise InvalidError(f"A number in {name} does not fit in 64 bits. Give it as text.")
    if isinstance(value, str) and len(value) > MAX_VALUE:
        raise InvalidError(f"A value of {name} is longer than {MAX_VALUE} characters.")
    if isinstance(value, str) and _UNSTORABLE.search(value):
        raise InvalidError(f"A value of {name} holds a NUL character, or is not valid Unicode.")
    return value
