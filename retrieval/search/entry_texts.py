"""The text that a context gives for an entry. What takes work to make is kept with the index."""

from collections.abc import Callable, Hashable
from zoneinfo import ZoneInfo

from governance.entries.kinds import kind_named
from governance.entries.lookup import Lookup
from knowledge.groupings import GroupingFinder
from querying.serving import rules_in_force
from retrieval.entries.documents import Document
from retrieval.index.search_index import SearchIndex
from retrieval.packing.markdown import size

_LONG = 400  # tokens: SQL is long if it has more than these, and more than this share of the budget
_SHARE_OF_BUDGET = 0.1
_MOST_NAMES = 8  # of a metric's dimensions, of its segments and of its tables


class EntryTexts:
    def __init__(self, index: SearchIndex, lookup: Lookup, token_budget: int) -> None:
        self._index, self._lookup, self._finder = index, lookup, GroupingFinder(lookup)
        self._longest = max(_LONG, _SHARE_OF_BUDGET * token_budget)

    def whole(self, document: Document) -> str:
        kind = kind_named(document.content.kind)
        has_sql = kind.is_computed or kind.approved_sql(document.content)
        rules = rules_in_force(self._lookup) if has_sql else ()
        return self._kept((document.revision_id, rules), lambda: kind.render(document.content, self._lookup))

    def to_fit(self, document: Document) -> str:
        """Return the whole text, or its outline if long SQL would crowd out the rest of the context."""
        whole, outline = self.whole(document), kind_named(document.content.kind).outline(document.content)
        return outline if outline and size(whole) - size(outline) > self._longest else whole

    def brief(self, document: Document) -> str:
        """Return the outline, if there is one and it is the shorter."""
        whole, outline = self.whole(document), kind_named(document.content.kind).outline(document.content)
        return outline if outline and size(outline) < size(whole) else whole

    def groupings(self, document: Document) -> str:
        key = (document.revision_id, "groupings")
        return self._kept(key, lambda: self._finder.of(document.content).in_words(_MOST_NAMES))

    def _kept(self, key: Hashable, make: Callable[[], str]) -> str:
        """Return the text that was made before, unless the day or the calendar has changed since."""
        workspace = self._lookup.workspace
        day = self._lookup.at.astimezone(ZoneInfo(workspace.time_zone)).date()
        calendar = (day, workspace.time_zone, workspace.week_start, workspace.fiscal_year_start)
        kept = self._index.rendered.get(key)
        if kept is None or kept[0] != calendar:
            kept = self._index.rendered[key] = (calendar, make())
        return kept[1]
