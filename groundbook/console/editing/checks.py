"""What is wrong with a draft or a proposal, and what it resembles."""

from dataclasses import dataclass, replace

from corrections.trial import RuleTrial, no_rule_notice, try_rule
from governance.access import Actor
from governance.content import Content
from governance.entries.inspection import ContentInspector
from governance.entries.kinds import Inspection, kind_named
from interchange.origins import origin_warnings
from retrieval.review.similar import SimilarEntry, similar_entries


@dataclass(frozen=True)
class DraftChecks:
    inspection: Inspection
    similar: list[SimilarEntry]
    trial: RuleTrial | None
    no_rule: str  # said of a correction that the SQL check cannot enforce
    rendered: str  # as an agent would read it; empty while there are errors

    @property
    def tables(self) -> list[str]:
        return sorted({target.table for target in self.inspection.schema_targets})


def check(actor: Actor, content: Content, *, is_new: bool = False) -> DraftChecks:
    # An edit is no duplicate of the entry that has its key. A new entry is.
    compared = content.model_copy(update={"key": ""}) if is_new else content
    inspector = ContentInspector(actor, [content])
    inspection = inspector.inspect(content.key)
    warnings = [] if is_new else origin_warnings(actor, [content])[content.key]
    return DraftChecks(
        replace(inspection, problems=(*inspection.problems, *warnings)),
        similar_entries(actor, compared),
        try_rule(actor, content),
        no_rule_notice(content),
        "" if inspection.errors else kind_named(content.kind).render(content, inspector.lookup),
    )
