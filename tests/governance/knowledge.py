"""Small entries for these tests, and a way to see what is served."""

from datetime import timedelta

from django.utils import timezone

from governance import actions, queries
from governance.access import acting
from knowledge.content import DictionaryEntry, Metric


def term(key="churn", **fields):
    return DictionaryEntry(**{"key": key, "title": key.title(), "body": "First meaning.", **fields})


def metric(key="gross", **fields):
    given = {"source": "shop", "table": "orders", "expression": "SUM(amount)", **fields}
    return Metric(key=key, title=key.title(), **given)


def formula(key, text, **fields):
    return Metric(key=key, title=key.title(), formula=text, **fields)


def days(count):
    return timezone.now() + timedelta(days=count)


def served(actor, at=None):
    """Each served entry's version, by key."""
    with acting(actor):
        return dict(queries.servable(actor, at).values_list("entry__key", "revision__number"))


def do(actor, action, *arguments, **options):
    with acting(actor):
        return action(actor, *arguments, **options)


def restrict(company, source, *insiders):
    do(company.admin, actions.save_team, "insiders", [actor.member.name for actor in insiders])
    do(company.admin, actions.restrict_source, source, ["insiders"])


def alerts(company):
    with acting(company.system):
        return set(queries.alerts_for(company.system).values_list("entry__key", "reason"))
