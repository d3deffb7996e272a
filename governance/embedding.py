from django.conf import settings

from governance.models import Workspace
from matching.embedders import Embedder, load_embedder


def embedding_model(workspace: Workspace) -> str:
    return workspace.embedding_model or settings.EMBEDDING_MODEL


def embedder(workspace: Workspace) -> Embedder:
    """The workspace's model, loaded once per process."""
    return load_embedder(embedding_model(workspace))
