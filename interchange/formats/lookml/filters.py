"""Looker's filter expressions as SQL conditions, in standard SQL."""

import re

from sqlglot import exp

from interchange.reading import InexpressibleError

_NUMBER = r"-?\d+(?:\.\d+)?"
_COMPARISON = re.compile(rf"(>=|<=|<>|!=|>|<|=)?\s*({_NUMBER})")
_RANGE = re.compile(rf"({_NUMBER})?\s*\bto\b\s*({_NUMBER})?", re.IGNORECASE)
_INTERVAL = re.compile(rf"([\[(])\s*({_NUMBER}|-inf)?\s*,\s*({_NUMBER}|inf)?\s*([\])])")
_DAY = r"(\d{4})[-/](\d\d)[-/](\d\d)"


def condition(value: str, field_type: str, expression: str, *, is_case_sensitive: bool = True) -> str:
    """Return the condition that `value`, the SQL of a field of that type, meets the filter expression."""
    text = expression.strip()
    if field_type == "yesno":
        found = {"yes": value, "no": f"NOT COALESCE({value}, FALSE)"}.get(text.lower())
    elif text.upper() in ("NULL", "-NULL") or (text.upper() == "NOT NULL" and field_type != "string"):
        found = f"{value} IS {'' if text.upper() == 'NULL' else 'NOT '}NULL"
    elif field_type == "number":
        found = _numbers(value, text)
    elif field_type == "date":
        found = _days(f"CAST({value} AS DATE)", text.lower())
    else:
        found = _texts(value, text, is_case_sensitive=is_case_sensitive) if field_type == "string" else None
    if found is None:
        raise InexpressibleError(f"its filter {expression!r} on a {field_type} field is not read")
    return found


def _texts(value: str, text: str, *, is_case_sensitive: bool) -> str | None:
    """A row must match one of the plain terms, and none of those with a minus. NULL passes the latter."""
    if "{" in text or "\\" in text or "'" in text[:2]:
        return None
    compared = value if is_case_sensitive else f"UPPER({value})"
    wanted, tests = [], []
    for written in re.findall(r"(?:\^.|[^,])+", text):
        is_negative, term = written.strip().startswith("-"), written.strip().removeprefix("-")
        is_pattern = bool(re.search("[%_]", re.sub(r"\^.", "", term)))
        if is_pattern and re.search(r"\^[%_]", term):
            return None
        plain = re.sub(r"\^(.)", r"\1", term)
        literal = exp.Literal.string(plain if is_case_sensitive else plain.upper()).sql()
        if term in ("NULL", "EMPTY"):
            test = f"{value} IS NULL" if term == "NULL" else f"({value} IS NULL OR LENGTH({value}) = 0)"
            opposite = f"NOT {test}"
        else:
            test = f"{compared} {'LIKE' if is_pattern else '='} {literal}"
            opposite = f"({compared} {'NOT LIKE' if is_pattern else '<>'} {literal} OR {value} IS NULL)"
        if is_negative:
            tests.append(opposite)
        else:
            wanted.append(test)
    return " AND ".join([*([f"({' OR '.join(wanted)})"] if wanted else []), *tests]) or None


def _numbers(value: str, text: str) -> str | None:
    if interval := _INTERVAL.fullmatch(text):
        opening, low, high, closing = interval.groups()
        return _between(value, low, high, ">=" if opening == "[" else ">", "<=" if closing == "]" else "<")
    terms = [term.strip() for term in re.split(r"(?i),|\bor\b", text)]
    negated = [re.sub(r"(?i)^(not\b|!=|<>)\s*", "", term) for term in terms]
    if negated != terms:  # a NOT in front of the first term holds for them all
        is_list = negated[0] != terms[0] and all(re.fullmatch(_NUMBER, term) for term in negated)
        return (
            f"{value} NOT IN ({', '.join(negated)})"
            if is_list and not re.search(r"(?i)\bor\b", text)
            else None
        )
    tests = [_number_term(value, term) for term in terms]
    return " OR ".join(filter(None, tests)) if all(tests) else None


def _number_term(value: str, term: str) -> str | None:
    if found := _RANGE.fullmatch(term):
        return _between(value, found[1], found[2], ">=", "<=")
    parts = [_COMPARISON.fullmatch(part.strip()) for part in re.split(r"(?i)\band\b", term)]
    return (
        " AND ".join(f"{value} {each[1] or '='} {each[2]}" for each in parts if each) if all(parts) else None
    )


def _between(value: str, low: str | None, high: str | None, above: str, below: str) -> str | None:
    ends = ((above, low), (below, high))
    return (
        " AND ".join(f"{value} {operator} {end}" for operator, end in ends if end and "inf" not in end)
        or None
    )


def _days(day: str, text: str) -> str | None:
    """`after` counts its own day, and `before` and the end of a range do not. `7 days` ends with today."""
    if found := re.fullmatch(rf"(after |before |){_DAY}(?: to {_DAY})?", text):
        first = f"CAST('{found[2]}-{found[3]}-{found[4]}' AS DATE)"
        if found[5]:
            return (
                None
                if found[1]
                else f"{day} >= {first} AND {day} < CAST('{found[5]}-{found[6]}-{found[7]}' AS DATE)"
            )
        return f"{day} {({'after ': '>=', 'before ': '<'}).get(found[1], '=')} {first}"
    if text == "today":
        return f"{day} = CURRENT_DATE"
    if text == "yesterday":
        return f"{day} = CURRENT_DATE - INTERVAL '1' DAY"
    if found := re.fullmatch(r"(?:last )?([1-9]\d{0,3}) days?", text):
        return f"{day} > CURRENT_DATE - INTERVAL '{found[1]}' DAY AND {day} <= CURRENT_DATE"
    return None
