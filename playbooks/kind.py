from collections.abc import Mapping

from governance.kinds import Inspection, Kind, SchemaTarget, Surroundings
from playbooks.content import Playbook
from schema_recall.sql.markdown import code_block
from schema_recall.sql.references import Inspector, Rewriter


class PlaybookKind(Kind[Playbook]):
    name = "playbook"
    label = "Playbook"
    schema = Playbook

    def inspect(self, content: Playbook, around: Surroundings) -> Inspection:
        inspector = Inspector(content.source, around)
        inspector.sql("sql", content.sql)
        return inspector.finish()

    def rewrite(
        self, content: Playbook, around: Surroundings, renames: Mapping[SchemaTarget, SchemaTarget]
    ) -> Playbook:
        return content.model_copy(update={"sql": Rewriter(content.source, around, renames).sql(content.sql)})

    def search_text(self, content: Playbook) -> str:
        return "\n".join(filter(None, (content.body, *content.steps)))

    def render(self, content: Playbook, around: Surroundings) -> str:
        steps = (f"{number}. {step}" for number, step in enumerate(filter(None, content.steps), start=1))
        return "\n".join(filter(None, (content.body, *steps, content.sql and code_block(content.sql))))
