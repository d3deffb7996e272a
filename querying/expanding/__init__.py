"""Turning `MEASURE(key)`, dimensions and segments into plain SQL.

    SELECT size_band, MEASURE(revenue) / MEASURE(buyers) AS each FROM orders WHERE enterprise GROUP BY 1

becomes a request for `revenue` and `buyers`, grouped by `size_band` and filtered by `enterprise`. The metric
compiler answers it, and the SELECT then reads that answer:

    SELECT measures.size_band, measures.revenue / measures.buyers AS each FROM (...) AS measures

In a SELECT with no MEASURE, a table whose dimensions are named becomes a subquery that has them as columns.
"""

from querying.expanding.expansion import Expansion, expand_query

__all__ = ["Expansion", "expand_query"]
