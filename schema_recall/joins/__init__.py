"""Which tables join, on what, and why that is believed."""

from schema_recall.joins.building import build_graph
from schema_recall.joins.graph import JoinGraph, TableRef
from schema_recall.joins.paths import Ambiguous, Path, Step, Unreachable

__all__ = ["Ambiguous", "JoinGraph", "Path", "Step", "TableRef", "Unreachable", "build_graph"]
