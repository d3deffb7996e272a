from dataclasses import replace

from schema_recall.ranking import read_words, text_to_embed


def read_question(text, embedder, terms=(), thesaurus=None):
    """As a request reads it, but with no limit on the embedder's time."""
    vector = embedder.embed([text_to_embed(text, terms)])[0] if embedder else None
    return replace(read_words(text, embedder, terms, thesaurus), vector=vector)
