"""The pieces of SQL that each dialect spells in its own way."""

from dataclasses import dataclass, field

LEFT_UNNEST = ("LEFT JOIN UNNEST({x}) AS {alias} ON TRUE", "{alias}")


@dataclass(frozen=True)
class DateSql:
    """Templates over `{x}`. Weeks start on Monday; `{n}` is a signed whole number."""

    add_days: str
    add_months: str
    # A timestamp as the wall-clock time in `{zone}`, from one without a zone (in UTC) and from one with.
    from_utc: str | None
    from_zoned: str | None
    truncate: str = "CAST(DATE_TRUNC('{grain}', {x}) AS DATE)"
    day: str = "CAST({x} AS DATE)"
    hour: str = "DATE_TRUNC('hour', {x})"
    exact: str | None = None  # a time with its fraction of a second, where `comparable_time` drops that
    # The same time of day, `{n}` days or months before. 31 March less a month is February's last day.
    earlier: str = "({x} - INTERVAL '{n}' {unit})"
    months_earlier: str | None = None
    # Without `from_utc`: a time `{n}` minutes later, where `{n}` is SQL.
    add_minutes: str | None = None
    special: dict[str, str] = field(default_factory=dict)  # by grain, where `truncate` will not do


@dataclass(frozen=True)
class FieldSql:
    """Templates over the value `{x}`, the `{alias}` of an array's rows, and a JSON `{path}`."""

    key: str | None = "JSON_VALUE({x}, {path})"  # gives text, and NULL for JSON's null
    parsed: str = "{x}"  # JSON that is stored as text
    serialized: str = "{x}"  # JSON that is not, where keys are read only from text
    record: str = "{x}"  # a record, before the dot and its field's name
    has_odd_keys: bool = True  # sqlglot keeps a path with a quoted key as the warehouse needs it
    has_members: bool = True  # otherwise a record's fields are read as keys
    # Each is a clause, and the element in it. All keep a row whose array is empty.
    unnest: tuple[str, str] | None = None
    unnest_json: tuple[str, str] | None = None
    casts_keys: bool = True  # otherwise `key` gives numbers as numbers, and there are no other types
    boolean: str | None = None  # a key's text as true or false, where no cast does that
    takes_json: str | None = None  # a pattern for the calls that take JSON, and not a key's text
