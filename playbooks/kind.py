from collections.abc import Mapping

from governance.entries.kinds import Inspection, Kind, SchemaTarget, field_group
from governance.entries.lookup import Lookup
from playbooks.content import Playbook
from schema_recall.hooks import served_query
from schema_recall.references.fields import Inspector, Rewriter


class PlaybookKind(Kind[Playbook]):
    name = "playbook"
    label = "Playbook"
    folder = "playbooks"
    schema = Playbook
    has_outcomes = True
    icon = "checklist"
    field_groups = (
        field_group("What it is for", "title body synonyms source"),
        field_group("How it is done", "steps sql"),
    )

    def inspect(self, content: Playbook, lookup: Lookup) -> Inspection:
        inspector = Inspector(content.source, lookup)
        inspector.sql("sql", content.sql)
        return inspector.finish()

    def rewrite(
        self, content: Playbook, lookup: Lookup, renames: Mapping[SchemaTarget, SchemaTarget]
    ) -> Playbook:
        return content.model_copy(update={"sql": Rewriter(content.source, lookup, renames).sql(content.sql)})

    def question(self, content: Playbook) -> str:
        return "" if content.sql is None else content.title

    def approved_sql(self, content: Playbook) -> str | None:
        return content.sql

    def search_text(self, content: Playbook) -> str:
        return "\n".join(filter(None, (content.body, *content.steps)))

    def render(self, content: Playbook, lookup: Lookup) -> str:
        steps = (f"{number}. {step}" for number, step in enumerate(filter(None, content.steps), start=1))
        query = content.sql and served_query(lookup, content.source, content.sql)
        return "\n".join(filter(None, (content.body, *steps, query)))
