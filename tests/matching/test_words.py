import string
import unicodedata

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from matching.words import split_name, terms

ALPHABETS = (string.ascii_lowercase, "абвгдежзиклмнопр", "αβγδεζηθ", "éèàüöñç")
words = st.sampled_from(ALPHABETS).flatmap(lambda letters: st.text(letters, min_size=3, max_size=8))
numbers = st.integers(0, 99_999_999).map(str)
STYLES = (
    "_".join,
    "-".join,
    " ".join,
    lambda parts: "__".join(parts).upper(),
    lambda parts: "".join(part.capitalize() for part in parts),
    lambda parts: parts[0] + "".join(part.capitalize() for part in parts[1:]),
)


@seed(20_240_101)
@settings(max_examples=200, deadline=None)
@given(st.lists(words, min_size=1, max_size=5), st.lists(numbers, max_size=1), st.sampled_from(STYLES))
def test_words_joined_in_any_style_are_split_back(parts, suffix, style):
    assert split_name(style([*parts, *suffix])) == [*parts, *suffix]


@seed(20_240_102)
@settings(max_examples=200, deadline=None)
@given(st.text(st.characters(exclude_categories=["M"])))
def test_no_letter_or_digit_is_lost_or_invented(text):
    def letters(characters):
        return [character for character in characters if character.isalpha() or character.isdecimal()]

    expected = "".join(letters(unicodedata.normalize("NFKC", text))).casefold()
    found = split_name(text)

    assert letters("".join(found)) == letters(expected)
    assert all(found)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("HTTPServer", "http server"),
        ("userIDs", "user ids"),
        ("address2Line", "address 2 line"),
        ("Free Meals (K-12)", "free meals k 12"),
        ("ＯＲＤＥＲ＿ＩＤ", "order id"),
        ("客户ID", "客户 id"),
        ("ग्राहक_नाम", "ग्राहक नाम"),
        ("a\0b\ud800c", "a b c"),
        ("__", ""),
    ],
)
def test_splits(name, expected):
    assert split_name(name) == expected.split()


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("the categories of companies", "category_company"),
        ("people and children", "PersonChild"),
        ("order statuses", "order_status"),
        ("café", "CAFE"),
        ("клиентов", "Клиенты"),
    ],
)
def test_spellings_of_one_thing_have_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


def test_a_name_is_found_inside_a_sentence_without_spaces():
    assert set(terms("客户订单")) < set(terms("上个月有多少客户订单被取消"))
