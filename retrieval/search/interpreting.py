"""A request as words and vectors, or as words alone if the embedder fails or is slow."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from governance.models import Workspace
from matching.embedders import Vectors
from matching.rewriting import QuestionRewriter
from matching.subjects import turns_continued
from retrieval.entries.documents import Query
from retrieval.schemas import ContextRequest
from retrieval.timed_embedding import EmbedderError, start_embedding
from schema_recall.ranking import Question, read_words, text_to_embed

Started = Mapping[str, Callable[[], Vectors]]  # by text, what waits for its vector


@dataclass(frozen=True)
class Interpretation:
    text: str  # with the turns that it continues, in the workspace's own spellings
    question: Question  # for ranking tables
    query: Query  # for ranking entries


def embed_ahead(workspace: Workspace, request: ContextRequest, rewriter: QuestionRewriter) -> Started:
    """Start embedding the question. `interpret` uses the result if its own rewriter gives the same text."""
    gist = text_to_embed(*_rewritten(request, rewriter))
    return {gist: _start(workspace, gist)}


def interpret(
    workspace: Workspace,
    request: ContextRequest,
    rewriter: QuestionRewriter,
    started: Started | None = None,
    meanwhile: Callable[[Question], object] | None = None,
) -> Interpretation:
    """`meanwhile` is given the question's words while the vector of the whole is still being made."""
    text, terms = _rewritten(request, rewriter)
    thesaurus, gist = rewriter.thesaurus, text_to_embed(text, terms)
    # Two calls side by side are quicker than one batch, which pads each word to the question's length.
    whole = (started or {}).get(gist) or _start(workspace, gist)
    words = start_embedding(workspace, lambda model: read_words(text, model, terms, thesaurus))
    try:
        question = words()
        if meanwhile:
            meanwhile(question)
        question = replace(question, vector=whole())
    except EmbedderError:
        question = read_words(text, None, terms, thesaurus)
    parts = [
        Query(term, read.vector, thesaurus.synonyms) for term, read in zip(terms, question.terms, strict=True)
    ]
    query = Query(". ".join((text, *terms)), question.vector, thesaurus.synonyms, tuple(parts))
    return Interpretation(text, question, query)


def _rewritten(request: ContextRequest, rewriter: QuestionRewriter) -> tuple[str, list[str]]:
    turns = (*turns_continued(request.question, request.history), request.question)
    return rewriter.rewrite(" ".join(turns)), [rewriter.rewrite(term) for term in request.terms]


def _start(workspace: Workspace, text: str) -> Callable[[], Vectors]:
    return start_embedding(workspace, lambda model: model.embed([text])[0])
