"""What an author writes for a dimension and for a segment."""

from typing import Literal

from pydantic import Field

from governance.content import Content, Name, Sql
from knowledge.formulas import keys_outside_text


class RowExpression(Content):
    """A named expression that each row of a table has a value of. Queries use its key as a column."""

    table: Name = Field(min_length=1, description="The table whose rows it describes, such as sales.orders.")
    expression: Sql = Field(
        min_length=1,
        description="SQL for one row. It can name a joined table's column as customers.country, another "
        "dimension or segment by its key, and a metric for that row as {revenue}.",
    )
    joins: tuple[Sql, ...] = Field(
        (),
        max_length=20,
        description="Many-to-one joins to take where there is a choice or no key is known, "
        "such as orders.billing_address_id = addresses.id.",
    )
    local_time: bool = Field(False, description="Its times have no zone and hold local time, not UTC.")

    @property
    def metrics(self) -> tuple[str, ...]:
        return keys_outside_text(self.expression)


class Dimension(RowExpression):
    """A value to group or filter by, such as a size band or a weekday."""

    kind: Literal["dimension"] = "dimension"
    order: tuple[Name, ...] = Field(
        (), max_length=200, description="Its values, in the order to show them. A CASE has its own order."
    )


class Segment(RowExpression):
    """A condition that picks some of a table's rows, such as enterprise customers."""

    kind: Literal["segment"] = "segment"
