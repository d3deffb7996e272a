"""What an author writes for a correction."""

from typing import Literal, Self

from pydantic import Field, model_validator

from governance.content import Content, Key, Name, Prose, Sql
from knowledge.content import AppliesTo
from sql_check.rules.approved import ColumnUse

Check = Literal["required-filter", "use-table", "use-column", "use-join"]


class Correction(Content):
    """A mistake, and the rule that avoids it. `body` says the rule in words; `check` makes it enforced."""

    kind: Literal["correction"] = "correction"
    question: Prose = Field("", description="The question that was answered wrongly.")
    wrong_sql: Sql | None = Field(None, description="The query that gave the wrong answer.")
    sql: Sql | None = Field(None, description="The query that gives the right answer.")
    corrects: tuple[Key, ...] = Field((), max_length=20, description="The keys of entries that this amends.")
    check: Check | None = Field(None, description="What the SQL check enforces, if anything.")
    table: Name | None = Field(None, description="The check applies to queries of this table.")
    avoid: Sql | None = Field(
        None,
        description="For use-column, the table's wrong column. For use-join, the wrong join, "
        "as in orders.id = refunds.id.",
    )
    use: Sql | None = Field(
        None,
        description="The required condition, or the right table, column or join. "
        "Write another table's column as customers.is_test.",
    )
    applies_to: AppliesTo = ()
    only_in: ColumnUse | None = Field(
        None, description="For use-column, where the column is wrong. By default it is wrong everywhere."
    )
    severity: Literal["error", "warning"] = Field(
        "warning", description="How the SQL check reports a query that breaks the rule."
    )

    @model_validator(mode="after")
    def _check_is_whole(self) -> Self:
        if self.only_in and self.check != "use-column":
            raise ValueError("only_in is for use-column")
        if self.applies_to and self.check != "required-filter":
            raise ValueError("applies_to is for required-filter")
        if not self.check:
            if self.avoid or self.use:
                raise ValueError("avoid and use need a check")
        elif not (self.table and self.use):
            raise ValueError(f"{self.check} needs table and use")
        elif bool(self.avoid) != (self.check in ("use-column", "use-join")):
            raise ValueError(f"{self.check} {'takes no' if self.avoid else 'needs'} avoid")
        return self
