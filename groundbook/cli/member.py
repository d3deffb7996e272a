import click

from governance import actions, queries
from governance.access import acting
from governance.attributes import AttributeValue, read_value, write_value
from governance.models import Role
from groundbook.cli.base import open_workspace


@click.group()
def member() -> None:
    """A workspace's people."""


@member.command()
@click.argument("workspace")
@click.argument("user")
@click.option("--role", type=click.Choice(Role.values), required=True)
@click.option("--email", default="", help="For digests, and for single sign-on.")
def add(workspace: str, user: str, role: str, email: str) -> None:
    """Add a member or change their role, creating the account if it is new."""
    with open_workspace(workspace) as operator, acting(operator):
        added = actions.add_member(operator, user, Role(role), email=email)
    click.echo(f"{added.name} has the {role} role in {workspace}.")


@member.command()
@click.argument("workspace")
@click.argument("user")
def remove(workspace: str, user: str) -> None:
    """Remove a member, ending their tokens and sessions."""
    with open_workspace(workspace) as operator, acting(operator):
        actions.remove_member(operator, user)
    click.echo(f"Removed {user} from {workspace}.")


@member.command()
@click.argument("workspace")
@click.argument("user")
@click.password_option()
def password(workspace: str, user: str, password: str) -> None:
    """Set the password with which a member signs in to the console."""
    with open_workspace(workspace) as operator:
        actions.set_password(queries.member_named(operator, user).user, password)
    click.echo(f"Set the password of {user}.")


@member.command()
@click.argument("workspace")
@click.argument("user")
def unlink(workspace: str, user: str) -> None:
    """Forget who a member is at the single sign-on provider, so that they can be linked again."""
    with open_workspace(workspace) as operator:
        actions.unlink_identities(queries.member_named(operator, user).user)
    click.echo(f"{user} is no longer linked to single sign-on.")


@member.command()
@click.argument("workspace")
@click.argument("user")
@click.argument("pairs", metavar="[NAME=VALUE]...", nargs=-1)
@click.option("--remove", "removed", metavar="NAME", multiple=True, help="Take this attribute away.")
def attributes(workspace: str, user: str, pairs: tuple[str, ...], removed: tuple[str, ...]) -> None:
    """Set some of the attributes that row policies filter by, and print all of the member's.

    Repeat a name to give it several values: region=north region=east.
    """
    given: dict[str, list[AttributeValue]] = {}
    for pair in pairs:
        name, _, typed = pair.partition("=")
        if not typed:
            raise click.UsageError(f"Write {name}=VALUE, or take it away with --remove {name}.")
        given.setdefault(name, []).append(read_value(typed))
    with open_workspace(workspace) as operator, acting(operator):
        if given or removed:
            actions.change_attributes(operator, user, given, removed)
        held = queries.attributes_of(operator, user)
    for name, values in sorted(held.items()):
        for value in values:
            click.echo(f"{name}={write_value(value)}")


@member.command("list")
@click.argument("workspace")
def list_(workspace: str) -> None:
    """Name the members and their roles."""
    with open_workspace(workspace) as operator:
        for each in queries.members(operator):
            click.echo(f"{each.name}\t{each.role}")
