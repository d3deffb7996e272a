"""Metric definitions to SQL. Plain functions: nothing here reads a database."""

from knowledge.compiler.query import Query, build_query
from knowledge.compiler.request import Filter, MetricRequest
from knowledge.compiler.warehouse import Warehouse

__all__ = ["Filter", "MetricRequest", "Query", "Warehouse", "build_query"]
