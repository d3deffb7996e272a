"""Live entries that a draft duplicates or collides with. They warn, and never block."""

from typing import Literal

import numpy as np
from django.utils import timezone
from pydantic import BaseModel, Field

from governance.access import Actor
from governance.content import Content
from retrieval.cataloguing import draft_card
from retrieval.entries.cards import Card, phrase
from retrieval.entries.shelf import Shelf
from retrieval.interpreting import embed_cards
from retrieval.library import library_for

_NEARLY_THE_SAME = 0.85
_MOST = 5


class SimilarEntry(BaseModel):
    key: str
    kind: str
    version: int
    title: str
    source: str | None
    reason: Literal["same-name", "similar-text"]
    name: str | None = Field(description="The title or synonym that both have.")
    similarity: float = Field(description="Of the two texts, from 0 to 1.")


def similar_entries(actor: Actor, content: Content) -> list[SimilarEntry]:
    """Among those that the actor may see: shared names first, then the nearest texts."""
    shelf = library_for(actor, timezone.now()).shelf
    draft = draft_card(content)
    similarity = _word_overlap(draft, shelf)
    if shelf.embedded.any() and (made := embed_cards(actor.workspace, [draft])):
        similarity = np.maximum(similarity, shelf.vectors @ made[draft.revision_id])

    spellings = {phrase(name): name for name in reversed(draft.spellings)}
    found = []
    for card, score in zip(shelf.cards, similarity.tolist(), strict=True):
        shared = next((spellings[name] for name in draft.names if name in card.names), None)
        if card.key != content.key and (shared or score >= _NEARLY_THE_SAME):
            found.append(
                SimilarEntry(
                    key=card.key,
                    kind=card.content.kind,
                    version=card.version,
                    title=card.content.title,
                    source=card.content.source,
                    reason="same-name" if shared else "similar-text",
                    name=shared,
                    similarity=round(min(max(score, 0), 1), 3),
                )
            )
    return sorted(found, key=lambda each: (each.name is None, -each.similarity))[:_MOST]


def _word_overlap(draft: Card, shelf: Shelf) -> np.ndarray:
    """Dice's coefficient of their terms. It needs no vector, so it also finds what was just approved."""
    shared = np.zeros(len(shelf.cards))
    for term in draft.term_counts:
        shared[shelf.rows_with(term)] += 1
    sizes = np.array([len(card.term_counts) for card in shelf.cards]) + len(draft.term_counts)
    overlap: np.ndarray = 2 * shared / np.maximum(sizes, 1)
    return overlap
