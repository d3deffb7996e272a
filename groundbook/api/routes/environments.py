from typing import Self

from pydantic import BaseModel, Field, SecretStr

from governance.access import Actor
from governance.queries import source_named
from groundbook.api.adapter import Page
from groundbook.api.knowledge_schemas import Input
from groundbook.api.views import ApiRequest, WorkspaceViewSet
from schema_recall.environments import actions
from schema_recall.environments.actions import SchemaMapping
from schema_recall.environments.models import Environment
from schema_recall.environments.queries import environment_named, environments_of


class EnvironmentIn(Input):
    url: SecretStr | None = Field(None, description="A SQLAlchemy URL. Left out, the source's own is used.")
    schemas: SchemaMapping = {}


class EnvironmentOut(BaseModel):
    name: str
    url: str | None = Field(description="Without its secrets, and only for admins.")
    schemas: SchemaMapping

    @classmethod
    def of(cls, environment: Environment, actor: Actor) -> Self:
        url = environment.url if actor.is_admin else None
        return cls(name=environment.name, url=url, schemas=environment.schemas)


class EnvironmentViewSet(WorkspaceViewSet):
    tag = "Sources"

    def list_environments(self, request: ApiRequest, name: str) -> Page[EnvironmentOut]:
        found = environments_of(source_named(request.actor, name))
        return [EnvironmentOut.of(each, request.actor) for each in self.page(found)]

    def read_environment(self, request: ApiRequest, name: str, environment: str) -> EnvironmentOut:
        return EnvironmentOut.of(
            environment_named(source_named(request.actor, name), environment), request.actor
        )

    def set_environment(
        self, request: ApiRequest, name: str, environment: str, body: EnvironmentIn
    ) -> EnvironmentOut:
        """Add or replace another place where the source's tables are built. They need not exist yet."""
        url = body.url.get_secret_value() if body.url is not None else None
        saved = actions.set_environment(request.actor, name, environment, url, body.schemas)
        return EnvironmentOut.of(saved, request.actor)

    def remove_environment(self, request: ApiRequest, name: str, environment: str) -> None:
        """Forget it. Nothing is dropped in the warehouse."""
        actions.remove_environment(request.actor, name, environment)
