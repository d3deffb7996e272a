"""The warnings that a workspace can raise to errors."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from sql_check.findings import Finding

FAN_OUT, CERTAIN_FAN_OUT = "fan-out", "certain-fan-out"

RAISABLE = {
    CERTAIN_FAN_OUT: "A known join repeats the rows of a sum or an average",
    FAN_OUT: "Any join may repeat the rows of a sum, an average or a count",
    "no-join-condition": "No condition connects two tables",
    "incomplete-join": "A join lacks the constant or date range of the approved one",
    "wrong-join": "The joined columns identify different things",
    "unapproved-join": "Two tables are joined on other columns than their approved join",
    "nullable-join": "An inner join leaves rows out of a total, by a key that the profile shows to be NULL",
    "null-comparison": "Something is compared with NULL",
    "null-values": "A filter drops rows that the profile shows to be NULL",
    "no-rows": "The profile shows no rows in a table, period or range",
    "repeated-key": "A join is on a declared key that repeats in the data",
    "not-in-nullable": "NOT IN is given a column that can be NULL",
    "ungrouped-column": "A column is not grouped, and no known key accounts for it",
    "unknown-value": "A text matches no stored value",
    "value-variant": "A text is also stored in another case, or with spaces",
    "deprecated-table": "A deprecated table is read",
    "deprecated-column": "A deprecated column is read",
    "sensitive-column": "A sensitive column is read",
    "required-filter": "A required filter is missing, whatever severity its owner chose",
    "use-table": "A correction names another table, whatever its severity",
    "use-column": "A correction names another column, whatever its severity",
    "use-join": "A correction names another join, whatever its severity",
    "metric-mismatch": "A metric is not computed as it is defined",
    "metric-warning": "The compiler has a doubt about a metric in MEASURE",
    "withheld-rule": "A rule on one of the tables is expired or broken",
    "unknown-table": "A system table, or a table in a doubtful spelling, is read",
    "unknown-column": "SQLite would read a double-quoted word as text",
    "unknown-field": "A JSON key is not known, and looks like one that is",
    "unknown-function": "Rows come from a function that the check does not know",
    "too-complex": "A query is too complex to check in full",
}


def raised(finding: Finding, error_rules: Collection[str]) -> Finding:
    is_certain = finding.certain and CERTAIN_FAN_OUT in error_rules
    # Giving up must not let a query past a rule that was made an error.
    is_unchecked = finding.rule == "too-complex" and bool(error_rules)
    return finding.as_error() if is_certain or is_unchecked or finding.rule in error_rules else finding


def refusing_fan_outs(findings: Iterable[Finding], waive: Collection[str]) -> list[Finding]:
    """Return the findings of a query that is to be run, where a certain fan-out is an error unless waived."""
    way_out = f' If the value is meant to count once for each match, pass waive: ["{FAN_OUT}"].'
    return [
        replace(each, message=each.message + way_out, severity="error")
        if each.certain and each.severity == "warning" and FAN_OUT not in waive
        else each
        for each in findings
    ]
