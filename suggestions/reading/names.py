"""Names for people, from the names in SQL."""

import re

from matching.words import STOP_WORDS, split_name, stem
from sql_analysis.dialects import word_set

_SAYS_NOTHING = re.compile(
    r"(?:total|sum|count|cnt|ct|num|number|avg|average|mean|value|val|amount|amt|result|rows?|records?|col|column"
    r"|expr|agg|measure|metric|all|the|of|tot|res|[a-z]|\d+)"
)
_GENERATED = re.compile(r"^\w+:.*:[a-z]k(?::\d+)?$|^\w{3,4}_.*_[noq]k$|^TEMP[(_].*\d|^Calculation_\d")
_SHORT_WORDS = word_set(
    """abs act ad add ads adj age ago aid air amt app art ask avg bad bag bar bed bet bid big bin bio bit bot
    box bug bus buy cab cap car cat cnt cum cup cut day dim doc dry due eco egg end est fan far fat fax fee
    few fit fix fly fun gap gas geo get go got gym hit hot hrs hub ice ink inv job key kid kit lab lag law
    leg log lot low man map max med men met mid min mix net new non now num oak odd off oil old one opt org
    out own pay pct per pet pin pre pro put qty raw red ref rep rev row run sea sec set sex six sub sum tag
    tax tea ten tip ton top tot toy try two up use val van via vol vs war way web wet win won zip
    de des der die das du el en et im la le les los neu par por pro tag und von
    jan feb mar apr may jun jul aug sep oct nov dec"""
)
_LONG_ACRONYMS = word_set("arpa arppu arpu asin cagr cogs csat ebit ebitda mape roas roce roic wacc")
_PLURALS = {word.lower(): word for word in ("IDs", "KPIs", "MQLs", "SKUs", "SQLs", "URLs")}
_PERIOD = re.compile(
    r"\b(?:(?:last|this|prev|previous|prior|current|past) (?:\d+ )?(?:day|week|month|quarter|year)s?"
    r"|(?:q|h|fy) \d+|(?:19|20)\d\d|(?P<days>(?:l )?\d+ (?:d|days?))"
    r"|[myq]td|daily|weekly|monthly|quarterly|yearly"
    r"|today|yesterday|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b"
)


def in_words(name: str) -> str:
    return " ".join(split_name(name))


def metric_name(alias: str) -> str:
    """Return the alias in words, or nothing for one such as `n`, `total` or Tableau's `sum:amount:ok`."""
    if (field := alias.rpartition(".")[2]) != alias and metric_name(field):  # Looker puts its view first
        return metric_name(field)
    words = split_name(alias)
    return "" if _GENERATED.search(alias) or all(map(_SAYS_NOTHING.fullmatch, words)) else " ".join(words)


def without_period(name: str, period: str, computation: str) -> str:
    """Take out the words that only name the query's period, given as SQL. It is no part of a metric.

    The 7 days of `retention_7_days` stay, unless the period has that length and the computation has not.
    """
    in_period, computed = set(split_name(period)), set(split_name(computation))

    def replaced(found: re.Match[str]) -> str:
        words = found[0].split()
        numbers = set(filter(str.isdigit, words))
        is_computed = computed.issuperset(numbers or words)
        return found[0] if is_computed or (found["days"] and not numbers <= in_period) else ""

    return metric_name(_PERIOD.sub(replaced, name))


def as_written(name: str) -> str:
    """Join what `split_name` parted, as in "7d" and "p90"."""
    return re.sub(r"(?<=\d) (?=[a-z]\b)|(?<=\b[a-z]) (?=\d)", "", name)


def title_of(name: str) -> str:
    """Return a name in lower-case words as a title, with its acronyms in capitals."""
    title = " ".join(
        _PLURALS.get(word) or (word.upper() if _is_acronym(word) else word)
        for word in as_written(name).split()
    )
    return (title[:1].upper() + title[1:])[:200]


def _is_acronym(word: str) -> bool:
    """Acronyms are endless, but words of up to three letters are few, and so are those without a vowel."""
    if not (word.isascii() and word.isalpha()) or word in STOP_WORDS or word in _SHORT_WORDS:
        return False
    return len(word) <= 3 or word in _LONG_ACRONYMS or not re.search("[aeiouy]", word)


def name_stems(name: str) -> str:
    """The same for `revenue`, `Revenues` and `total_revenue`."""
    return " ".join(stem(word) for word in split_name(name) if word not in ("total", "sum", "of"))


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
