from warehouses import SchemaFilter, scan


def test_clickhouse_lists_what_each_kind_of_computed_column_comes_from(clickhouse):
    clickhouse.execute("CREATE DATABASE hr")
    clickhouse.execute("""
        CREATE TABLE hr.people (
            ssn String, a String MATERIALIZED upper(ssn), b String ALIAS concat(a, 'ssn'),
            c String DEFAULT right(ssn, 4), d String DEFAULT 'ssn'
        ) ENGINE = Memory
    """)
    try:
        [people] = scan(clickhouse.address, "w", SchemaFilter(include=("hr",)), 300).catalog.tables
    finally:
        clickhouse.execute("DROP DATABASE hr")

    assert [column.computed_from for column in people.columns] == [(), ("ssn",), ("a",), ("ssn",), ()]
