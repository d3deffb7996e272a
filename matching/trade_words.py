"""Words that people ask with, and the different ones under which warehouses keep the same thing."""

from collections import defaultdict

from matching.words import stem

# Word vectors put these pairs too far apart: "revenue" is no nearer to "invoice" than to "budget".
_ASKED_AND_KEPT = {
    "revenue sales sell sold earn gross income turnover spend spent money": (
        "revenue sale invoice order payment charge transaction amount price"
    ),
    "buy bought purchase order": "purchase order invoice sale",
    "pay paid": "payment paid",
    "profit margin": "profit margin cost price",
    "customer client buyer shopper": "customer client",
    "employee staff worker rep representative salesperson": "employee staff",
    "supplier vendor": "supplier vendor",
    "product item goods merchandise sku": "product item sku",
    "stock inventory": "stock inventory",
    "churn cancel": "churn cancel",
}


def _by_stem() -> dict[str, list[str]]:
    found: defaultdict[str, list[str]] = defaultdict(list)
    for asked, kept in _ASKED_AND_KEPT.items():
        for word in asked.split():
            found[stem(word)] += map(stem, kept.split())
    return dict(found)


_KEPT_AS = _by_stem()


def kept_as(word: str) -> list[str]:
    """The stems that a schema may have for this word of a question."""
    return _KEPT_AS.get(stem(word), [])
