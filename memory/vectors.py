import logging

from governance.embedding import embedder, embedding_model
from governance.models import Workspace
from matching.embedders import Vectors
from matching.model_files import ModelError
from matching.words import terms
from memory.models import Memory

logger = logging.getLogger(__name__)


def vector_of(workspace: Workspace, text: str) -> Vectors | None:
    """None while the model is unavailable: memory then goes by words."""
    try:
        vector: Vectors = embedder(workspace).embed([text])[0]
    except ModelError as error:
        logger.warning("A text is matched by its words alone: %s", error)
        return None
    return vector


def set_text(workspace: Workspace, memory: Memory, text: str) -> None:
    """Give the memory its text, and all that it is searched by."""
    memory.text, memory.terms = text, sorted(set(terms(text)))
    memory.vector = vector_of(workspace, text)
    memory.model = "" if memory.vector is None else embedding_model(workspace)
