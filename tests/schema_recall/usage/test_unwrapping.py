import pytest

from schema_recall.usage.log_entries import SkipReason
from schema_recall.usage.mining import mine
from schema_recall.usage.unwrapping import unwrap, without_values
from sql_analysis.ddl import read_ddl

DDL = "CREATE TABLE trips (id integer, town varchar(20), fare integer, day date)"
COUNT = "SELECT count(*) FROM trips"


def mined(sql, dialect="postgres"):
    return mine([(sql, 1)], read_ddl(DDL, dialect, "bikes").catalog)


@pytest.mark.parametrize(
    ("dialect", "logged", "expected"),
    [
        ("postgres", "day >= DATE $1", "day >= CAST($1 AS DATE)"),
        ("postgres", "day < timestamp with time zone $1", "day < CAST($1 AS timestamp with time zone)"),
        ("postgres", "day > now() - INTERVAL $1 DAY", "day > now() - CAST($1 AS INTERVAL)"),
        ("postgres", "true [[AND town = {{town}}]] [[AND fare > {{ least }}]]", "true"),
        ("postgres", "day > [[ {{day}} --]] current_date", "day >   current_date"),
        ("postgres", "town = '{{ town }}' AND {{day}}", "town = ? AND ?"),
        ("postgres", "fare = %s AND town = %(town)s", "fare = ? AND town = ?"),
        ("snowflake", "fare > <Parameters.Least fare>", "fare > ?"),
        ("bigquery", "{% condition town %}town{% endcondition %}", "(town) = ?"),
        ("bigquery", "day > DATE '{{start}}'", "day > CAST(? AS DATE)"),
        (
            "mysql",
            "`town` IN (...) AND day > NOW() - INTERVAL ? DAY",
            "`town` IN (?) AND day > NOW() - INTERVAL ? DAY",
        ),
        ("postgres", "true [[AND id = ANY(ARRAY[{{id}}])]]", "true"),
        ("postgres", "day > now() - interval '{{n}} days'", "day > now() - interval ?"),
        ("postgres", "fare > double precision $1", "fare > CAST($1 AS double precision)"),
        ("postgres", "{% if a._is_filtered %}id = 1{% else %}id = {% parameter a %}{% endif %}", "id = ?"),
        ("postgres", "id IN (SELECT id FROM {{#12-long-trips}} q)", "id IN (SELECT id FROM ? q)"),
        ("mysql", 'town = "{{town}}"', "town = ?"),
        ("snowflake", "day > {d '2024-01-01'}", "day > CAST('2024-01-01' AS DATE)"),
        ("oracle", "id = :1 AND town = '%s'", "id = ? AND town =?"),
        ("mysql", "true LIMIT ?, ...", "true LIMIT ?"),
        ("postgres", "town = ${town:sqlstring}", "town = ?"),
        ("clickhouse", "town = {{town}}", "town = ?"),
    ],
)
def test_a_variable_becomes_a_placeholder(dialect, logged, expected):
    assert unwrap(f"{COUNT} WHERE {logged}", dialect) == f"{COUNT} WHERE {expected}"
    assert mined(f"{COUNT} WHERE {logged}", dialect).used == 1


@pytest.mark.parametrize(
    "condition",
    [
        "town LIKE '%s' AND a[1 :2] = 'a\\n'",
        "town = 'DATE $1; [[x]] %s'",
        "ARRAY[[1, 2]] = '{{1,2}}'",
        "fare%s = 1 -- it's {{x}}",
    ],
)
def test_what_only_looks_like_a_variable_stays(condition):
    assert unwrap(f"{COUNT} WHERE {condition}", "postgres") == f"{COUNT} WHERE {condition}"


@pytest.mark.parametrize(
    ("dialect", "wrapper"),
    [
        ("postgres", 'DECLARE "c 1" NO SCROLL CURSOR WITH HOLD FOR {};'),
        ("postgres", 'BEGIN;declare "SQL_CUR7" cursor with hold for {};fetch 2048 in "SQL_CUR7"'),
        ("postgres", "/* job 7 */ PREPARE daily (numeric(9, 2), text) AS {}"),
        ("postgres", "COPY ({}) TO STDOUT WITH (FORMAT csv)"),
        ("postgres", "SET statement_timeout = 5; {}"),
        ("redshift", "UNLOAD ('{}') TO 's3://bucket/'"),
        ("redshift", "-- Looker Query Context '{{\"user_id\":6}}' {}"),
        ("redshift", "-- Metabase:: userID: 1 queryType: native queryHash: 9863b8\\n{}\\n"),
        ("tsql", "(@P1 int,@P2 nvarchar(40)){}"),
        ("tsql", "exec sp_executesql N'{}', N'@P1 int', 4"),
    ],
)
def test_a_query_is_taken_out_of_its_wrapper(dialect, wrapper):
    assert unwrap(wrapper.format(COUNT), dialect) == COUNT


@pytest.mark.parametrize(
    ("sql", "reason"),
    [
        (" ", SkipReason.EMPTY),
        ("DELETE FROM trips", SkipReason.NOT_A_QUERY),
        ("BEGIN; COMMIT", SkipReason.NOT_A_QUERY),
        (f"{COUNT} WHERE town = 'Os", SkipReason.SYNTAX),
        ("SELECT * FROM pg_class", SkipReason.NO_TABLE),
        (COUNT + " " * 100_000, SkipReason.TOO_LARGE),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_skipped_query_has_its_reason(sql, reason):
    assert [each for each, _ in mined(sql).skipped] == [reason]


def test_only_queries_with_the_same_names_share_a_key():
    assert without_values("/* a's */ SELECT 1 FROM t WHERE a = 'x'") == without_values(
        "/* b */ SELECT 2 FROM t WHERE a = 'it''s'"
    )
    quoted = (
        "UNLOAD ('SELECT a FROM t{}')",
        "exec sp_executesql N'SELECT a FROM t{}'",
        "-- Looker Query Context '' t{}",
    )
    for sql in ("t{}", '"t {}"', "[t {}]", "p-{}.d.t", "IDENTIFIER('t{}')", *quoted):
        assert without_values(sql.format(1)) != without_values(sql.format(2))
