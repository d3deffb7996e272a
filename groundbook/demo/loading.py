"""Load the demo workspace. Each step is whole or absent, so a second run does only what the first did not."""

from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from string import Template

import yaml
from dateutil.relativedelta import relativedelta
from django.db import transaction
from django.utils import timezone

from common.errors import ConflictError
from governance import actions, queries
from governance.access import Actor, acting
from governance.content import Content
from governance.entries.kinds import kind_named
from governance.job_queue import run_pending
from governance.models import Member, Role, Workspace
from governance.security.encryption import keyed_hashes
from groundbook.demo.correction import make_correction
from groundbook.demo.query_log import QUERY_LOG
from groundbook.demo.rows import Timeline
from groundbook.demo.warehouse_files import write_warehouses
from querying.schemas import CheckResult
from schema_recall.actions import SyncOptions, connect_source
from schema_recall.queries import catalog_of, sources
from schema_recall.usage.log_entries import LogEntry
from suggestions.actions import add_query_log

WORKSPACE = "demo"
OWNER = "demo-owner"
ANALYST = "demo-analyst"
MANAGER = "demo-manager"
AGENT = "demo-agent"
HEAD_OFFICE = "head-office"  # the team that the row policy excepts
REGION = ["Germany", "UK"]  # the manager's


@dataclass(frozen=True)
class Demo:
    owner: Actor
    analyst: Actor
    manager: Actor | None  # None once removed, and in a demo that an earlier release loaded
    first_check: CheckResult | None = None  # of the wrong query, on the run that went on to correct it

    @property
    def agent(self) -> Actor:
        return Actor(self.analyst.workspace, self.analyst.member, agent=AGENT)


def load_demo(folder: Path) -> Demo:
    """`folder` is where the warehouses' files go."""
    demo = _people()
    with acting(demo.owner):
        is_loaded = queries.proposals(demo.owner).exists()
    if not is_loaded:
        timeline = Timeline(timezone.now().date())
        _connect(demo, write_warehouses(folder, timeline))
        with transaction.atomic():
            with acting(demo.owner) as owner:
                log = [LogEntry(sql, calls) for sql, calls in QUERY_LOG.items()]
                add_query_log(owner, "shop", log, name="Dashboards", suggest=True)
            _approve(demo, _entries(timeline))
            demo = replace(demo, first_check=make_correction(demo.agent, demo.owner))
            _propose_change(demo)
    run_pending(demo.owner.workspace)
    return demo


def password_of(username: str) -> str:
    """From the installation's secret key: the same on each run, and different in each installation."""
    return keyed_hashes("demo", username)[0].hex()[:16]


@transaction.atomic
def _people() -> Demo:
    workspace = Workspace.objects.filter(name=WORKSPACE).first()
    if workspace is None:
        workspace = actions.add_workspace(WORKSPACE)
        with acting(Actor.system(workspace)) as operator:
            _add_member(operator, OWNER, Role.ADMIN)
            _add_member(operator, ANALYST, Role.EDITOR)
            _add_member(operator, MANAGER, Role.VIEWER)
            actions.save_team(operator, HEAD_OFFICE, [OWNER, ANALYST])
            actions.set_attributes(operator, MANAGER, {"region": REGION})
    members = {member.name: member for member in queries.members(Actor.system(workspace))}
    if not {OWNER, ANALYST} <= set(members):
        raise ConflictError(
            f"There is a workspace named {WORKSPACE} without {OWNER} and {ANALYST}, so it is left alone. "
            "To run the demo, choose another GROUNDBOOK_HOME."
        )
    manager = Actor.of(members[MANAGER]) if MANAGER in members else None
    return Demo(Actor.of(members[OWNER]), Actor.of(members[ANALYST]), manager)


def _add_member(operator: Actor, username: str, role: Role) -> None:
    if Member.objects.filter(user__username__iexact=username).exists():
        raise ConflictError(f"{username} has an account already, whose password the demo would replace.")
    actions.set_password(actions.add_member(operator, username, role).user, password_of(username))


def _connect(demo: Demo, urls: dict[str, str]) -> None:
    with acting(demo.owner) as owner:
        for name, url in urls.items():
            connect_source(
                owner, name, url, SyncOptions(sample_values=True, profile=True, agent_queries=True)
            )
    run_pending(owner.workspace, waiting=True)
    with acting(owner):
        for source in sources(owner).filter(name__in=urls):
            if not catalog_of(source).tables:
                raise ConflictError(f"The demo's {source.name} could not be read. {source.connection.error}")


def _entries(timeline: Timeline) -> list[Content]:
    text = Template(files("groundbook.demo").joinpath("entries.yaml").read_text()).safe_substitute(
        migrated=timeline.migrated,
        bad_month=timeline.bad_month,
        bad_month_end=timeline.bad_month + relativedelta(day=31),
        bad_month_name=f"{timeline.bad_month:%B %Y}",
    )
    return [kind_named(fields["kind"]).schema(owner=OWNER, **fields) for fields in yaml.safe_load(text)]


def _approve(demo: Demo, entries: list[Content]) -> None:
    with acting(demo.analyst) as analyst:
        batch = actions.propose_batch(analyst, entries, title="What the shop's data team knows")
    with acting(demo.owner) as owner:
        heads = {each.id: each.head.number for each in queries.proposals(owner).filter(batch=batch)}
        actions.approve_batch(owner, batch.id, heads)


def _propose_change(demo: Demo) -> None:
    with acting(demo.analyst) as analyst:
        live = queries.live_version(analyst, "gross_revenue").content
        changes = {
            "filters": (*live.model_dump()["filters"], "channel <> 'marketplace'"),
            "body": f"{live.body} So are marketplace orders.",
        }
        reason = "The marketplace collects that money and pays us a commission, so it is not our revenue."
        actions.propose(analyst, live.model_copy(update=changes), reason=reason)
