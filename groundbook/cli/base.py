"""What all commands share: options, errors, and opening the installation."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError, connection
from pydantic import ValidationError

from common.errors import GroundbookError
from groundbook.api.problems import describe_faults
from groundbook.embedded import ServiceError, Services
from groundbook.embedded.servers import PostgresServer
from groundbook.embedded.signals import interrupt_once
from groundbook.operations.database import disconnect, prepare_database
from matching.model_files import ModelError

if TYPE_CHECKING:
    from governance.access import Actor

workspace_option = click.option("--workspace", help="Needed where there are several.")
user_option = click.option("--user", help="See only what this member sees.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as the API gives it.")


@contextmanager
def plain_errors() -> Iterator[None]:
    """What a user can fix becomes a message, not a traceback."""
    try:
        yield
    except BrokenPipeError:
        raise  # click ends quietly, as `| head` expects
    except (GroundbookError, ServiceError, ModelError, ImproperlyConfigured, OSError) as error:
        raise click.ClickException(str(error)) from error
    except ValidationError as error:
        raise click.ClickException(describe_faults(error.errors(), whole="options")) from error
    except OperationalError as error:
        raise click.ClickException(
            f"PostgreSQL is unavailable ({error}). Try `groundbook doctor`."
        ) from error


def with_full_path(url: str) -> str:
    """Return a warehouse's URL with its file's full path, since a worker has another working directory."""
    scheme, separator, path = url.partition(":///")
    is_file = scheme in ("sqlite", "duckdb") and path
    return f"{scheme}{separator}{Path(path).expanduser().absolute()}" if is_file else url


def require_installation() -> None:
    """Or a mistyped home would be given a new, empty one."""
    if settings.EMBEDDED and not PostgresServer(settings.HOME).folder.exists():
        raise click.ClickException(
            f"There is no installation in {settings.HOME.path}. "
            "Set GROUNDBOOK_HOME, or make one with `groundbook serve`."
        )


@contextmanager
def installation(*, migrate: bool = True) -> Iterator[Services]:
    """The database, running and migrated, whether or not a server is using it too."""
    if connection.in_atomic_block:  # called by a program that has the database open already
        yield Services.configured()
        return
    interrupt_once()
    with Services.configured() as services:
        try:
            if migrate:
                prepare_database()
            yield services
        finally:
            disconnect()


@contextmanager
def open_workspace(workspace: str | None, user: str | None = None) -> "Iterator[Actor]":
    """The installation, and an actor in it: the named member, or else the operator.

    The workspace may be left out where there is only one. Wrap each step in `acting(actor)`.
    """
    from governance.access import Actor
    from governance.queries import member_named, workspace_named

    with installation():
        operator = Actor.system(workspace_named(workspace))
        yield Actor.of(member_named(operator, user)) if user else operator
