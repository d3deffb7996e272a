import pytest

from matching.spelling import abbreviates, name_words


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("custorderqty", "customer order quantity"),
        ("SHIPDATE", "ship date"),
        ("invoiceid", "invoice id"),
        ("acct_bal_amt", "account balance amount"),
        ("dob", "birth date"),
        ("password", "password"),
        ("perpetrator", "perpetrator"),
        ("triglyceride", "triglyceride"),
        ("from", "from"),
    ],
)
def test_names_are_spelled_out_and_real_words_are_left_whole(name, expected):
    assert name_words(name) == tuple(expected.split())


@pytest.mark.parametrize(
    ("short", "word", "expected"),
    [
        ("inv", "invoice", True),
        ("shpmt", "shipment", True),
        ("wrhs", "warehouse", True),
        ("in", "invoice", False),
        ("sale", "salesperson", True),
        ("sale", "sample", False),
        ("pmts", "shipments", False),
    ],
)
def test_abbreviations(short, word, expected):
    assert abbreviates(short, word) is expected
