import pytest

from tests.interchange.helpers import drafted, read


@pytest.mark.parametrize(
    ("header", "cell", "is_kept"),
    [
        ("Filter 2", "status = 'paid'", False),
        ("Filters,Where", "id > 0,status = 'paid'", False),
        ("Time window", "30 days", False),
        ("Type", "Cumulative", False),
        ("Required filter", "status = 'paid'", False),
        ("To date", "YTD", False),
        ("Cumulative", "No", True),
        ("Department", "Controlling", True),
        ("Product", "Windows", True),
        ("Team", "Removing", True),
        ("Air conditioning", "Yes", True),
        ("Type", "rolling30d", False),
        ("timeWindow", "30", False),
        ("FILTER2", "paid", False),
        ("Where used", "The board's rolling forecast each month", True),
    ],
)
def test_a_row_is_left_out_if_a_cell_that_is_not_read_may_change_the_metric(header, cell, is_kept):
    reading = read({"kpis.csv": f"Metric,Table,Expression,{header}\nSales,orders,SUM(amount),{cell}"})

    assert ("sales" in drafted(reading)) == is_kept
    assert [skip.key for skip in reading.skips] == ([] if is_kept else ["sales"])


def test_so_is_a_page():
    page = "---\ntable: orders\nexpression: SUM(amount)\n{}\n---\n"
    files = {
        "a/metrics/paid.md": page.format("filter: paid"),
        "a/metrics/all.md": page.format("tags: [finance]"),
    }

    reading = read(files)

    assert list(drafted(reading)) == ["all"]
    assert reading.skips[0].reason.startswith("its filter is not read")
