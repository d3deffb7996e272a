from typing import Literal

from pydantic import BaseModel, Field, computed_field

from interchange.report import Item
from querying.preview import Figure

Harm = Literal["refused", "definition", "entry", "test-question", "conflict", "mark"]


class Regression(BaseModel):
    harm: Harm
    name: str = Field("", description="The entry's key, the question or the column.")
    owner: str | None = None
    reason: str


class OwnedItem(Item):
    owner: str | None = None


class MetricFigures(BaseModel):
    key: str
    owner: str | None
    production: Figure | None = Field(
        description="The approved definition in production. Null for a new one."
    )
    before: Figure | None = Field(description="The approved definition in the environment.")
    after: Figure = Field(description="The files' definition in the environment.")


class ChangeCheck(BaseModel):
    regressions: list[Regression]
    items: list[OwnedItem] = Field([], description="The entries that are new, changed, retired or skipped.")
    environment: str | None = None
    figures: list[MetricFigures] = []
    notes: list[str] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return not self.regressions
