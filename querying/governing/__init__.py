"""Putting rules and row policies into a query. Nothing here reads a database.

Under the rule `NOT is_test` on `customers`, which also applies to `orders`:

    SELECT sum(o.total) FROM orders AS o

becomes

    SELECT sum(o.total) FROM (
      SELECT total FROM public.orders WHERE (NOT EXISTS (
        SELECT 1 FROM public.customers
        WHERE orders.customer_id = customers.id AND CASE WHEN NOT customers.is_test THEN 0 ELSE 1 END = 1))
    ) AS o

The caller's text is edited and never printed anew, so all else reaches the warehouse as it was written.
"""

from querying.governing.deciding import Governed, govern
from querying.governing.recognising import ReadQuery, read_query
from querying.governing.rules import RowRule, Rulebook
from querying.governing.views import Views

__all__ = ["Governed", "ReadQuery", "RowRule", "Rulebook", "Views", "govern", "read_query"]
