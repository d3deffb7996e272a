import sqlite3
from contextlib import closing

from click.testing import CliRunner

from groundbook.cli import main
from tests.knowledge.test_dimensions import opened


def test_it_takes_segments_comparisons_hours_and_lists_values(company, request, tmp_path):
    opened(company, request, tmp_path)

    def rows(*words):
        result = CliRunner().invoke(main, ["metric", *words])
        assert result.exit_code == 0, result.output
        with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
            return connection.execute(result.stdout).fetchall()

    january = ("--start", "2024-01-01", "--end", "2024-01-31")
    assert rows("revenue", "--segment", "enterprise", "--compare", "1 year", *january) == [(300, 900)]
    assert rows("revenue", "--grain", "hour", *january) == [("2024-01-10T09:00:00", 320)]
    assert rows("--source", "shop", "--by", "customers.country") == [("DE",), ("FR",)]
    assert "Name a metric" in CliRunner().invoke(main, ["metric"]).output
