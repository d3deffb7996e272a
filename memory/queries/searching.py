"""How well a memory answers a text, worked out in PostgreSQL so that the cut-off comes before any limit."""

from django.db.models import Case, Expression, FloatField, Func, Value, When
from django.db.models.functions import Greatest
from pgvector.django import CosineDistance

from governance.access import Actor
from governance.embedding import embedding_model
from matching.embedders import Vectors
from matching.words import terms
from memory.models import KEYED, Type

CUT_OFF = 0.3  # with the default model, unrelated questions about the same business stay below this
_NAMED = (*KEYED, Type.ENTITY, Type.RELATION)


class _SharedTerms(Func):
    """The share of the shorter list of terms that is also in the other."""

    output_field = FloatField()
    template = (
        "(SELECT (SELECT count(*) FROM unnest(own) term WHERE term = ANY(asked))::float"
        " / greatest(least(cardinality(own), cardinality(asked)), 1)"
        " FROM (VALUES (%(expressions)s::text[])) AS lists (own, asked))"
    )


def match(actor: Actor, text: str, vector: Vectors | None) -> Expression:
    """From 0 to 1: by meaning; by words for what has a name, and wherever a vector is missing."""
    by_words = _SharedTerms("terms", Value(sorted(set(terms(text)))))
    if vector is None:
        return by_words
    model = embedding_model(actor.workspace)
    by_meaning = 1 - CosineDistance("vector", vector)
    return Case(
        When(model=model, type__in=_NAMED, then=Greatest(by_meaning, by_words)),
        When(model=model, then=by_meaning),
        default=by_words,
        output_field=FloatField(),
    )
