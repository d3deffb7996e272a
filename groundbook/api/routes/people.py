from datetime import datetime
from typing import Self
from uuid import UUID

from pydantic import BaseModel, Field, RootModel, SkipValidation

from governance import actions, queries
from governance.attributes import Attributes, AttributeValue
from governance.content import Moment, Name
from governance.models import Member, Role, Team, Token
from groundbook.api.adapter import Created, Page
from groundbook.api.knowledge_schemas import Input
from groundbook.api.views import ApiRequest, WorkspaceViewSet


class MemberIn(Input):
    role: Role
    email: Name = ""


class MemberOut(BaseModel):
    name: str
    role: str

    @classmethod
    def of(cls, member: Member) -> Self:
        return cls(name=member.name, role=member.role)


class AttributesIn(RootModel[dict[str, SkipValidation[AttributeValue | list[AttributeValue]]]]):
    """Each name has a value or a list of values."""


class AttributesOut(RootModel[Attributes]):
    """Each name has a list of values."""


class TeamIn(Input):
    members: list[Name] = Field(max_length=5000)


class TeamOut(BaseModel):
    name: str
    members: list[str]

    @classmethod
    def of(cls, team: Team) -> Self:
        return cls(name=team.name, members=[member.name for member in team.members.all()])


class TokenIn(Input):
    member: Name
    agent: Name = ""
    workflow: Name = ""
    read_only: bool = False
    shared: bool = Field(False, description="Lets an agent pass `on_behalf_of`. Only an admin may set it.")
    expires_at: Moment | None = None


class TokenOut(TokenIn):
    id: UUID
    last_used_at: datetime | None
    token: str | None = Field(None, description="Given once, when the token is made.")

    @classmethod
    def of(cls, row: Token, text: str | None = None) -> Self:
        copied = {name: getattr(row, name) for name in cls.model_fields.keys() - {"member", "token"}}
        return cls(**copied, member=row.member.name, token=text)


class PeopleViewSet(WorkspaceViewSet):
    tag = "People"

    def list_members(self, request: ApiRequest) -> Page[MemberOut]:
        return [MemberOut.of(each) for each in self.page(queries.members(request.actor))]

    def save_member(self, request: ApiRequest, name: str, body: MemberIn) -> MemberOut:
        return MemberOut.of(actions.add_member(request.actor, name, body.role, email=body.email))

    def remove_member(self, request: ApiRequest, name: str) -> None:
        """Their tokens and console sessions end at once."""
        actions.remove_member(request.actor, name)

    def read_attributes(self, request: ApiRequest, name: str) -> AttributesOut:
        """Give what row policies filter by. Admins read everyone's, and others only their own."""
        return AttributesOut(queries.attributes_of(request.actor, name))

    def set_attributes(self, request: ApiRequest, name: str, body: AttributesIn) -> AttributesOut:
        """Replace the member's attributes. Those that single sign-on decides stay, and cannot be changed."""
        return AttributesOut(actions.set_attributes(request.actor, name, body.root).attributes)

    def list_teams(self, request: ApiRequest) -> Page[TeamOut]:
        return [TeamOut.of(each) for each in self.page(queries.teams(request.actor))]

    def save_team(self, request: ApiRequest, name: str, body: TeamIn) -> TeamOut:
        return TeamOut.of(actions.save_team(request.actor, name, body.members))

    def delete_team(self, request: ApiRequest, name: str) -> None:
        actions.delete_team(request.actor, name)

    def list_tokens(self, request: ApiRequest) -> Page[TokenOut]:
        return [TokenOut.of(each) for each in self.page(queries.tokens(request.actor))]

    def issue_token(self, request: ApiRequest, body: TokenIn) -> Created[TokenOut]:
        options = body.model_dump(exclude={"member"})
        return TokenOut.of(*actions.issue_token(request.actor, body.member, **options))

    def revoke_token(self, request: ApiRequest, token_id: UUID) -> None:
        actions.revoke_token(request.actor, token_id)
