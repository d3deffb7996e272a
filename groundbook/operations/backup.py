"""A backup is a tar file of `database.dump` (pg_dump's custom format) and `secret-key`."""

import os
import shutil
import subprocess
import tarfile
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.db import connection
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from common.errors import ConflictError, InvalidError
from groundbook.embedded import ServiceError
from groundbook.embedded.programs import program
from groundbook.embedded.servers import PostgresServer

DUMP, KEY = "database.dump", "secret-key"


def write_backup(target: Path) -> None:
    """Consistent even while the server runs. The file appears only once it is whole."""
    if not settings.EMBEDDED:
        raise InvalidError("This is for the embedded database. Back up an external one with its own tools.")
    with TemporaryDirectory(dir=target.parent) as name:
        folder = Path(name)
        # Row-level security would hide every row from the application's role.
        superuser = PostgresServer(settings.HOME).url(user="postgres")
        # Queries that wait to be read still have all their values, and a backup has the key to them.
        unread = "--exclude-table-data=suggestions_waitingqueries"
        _run("pg_dump", superuser, "--format=custom", "--no-comments", unread, f"--file={folder / DUMP}")
        (folder / KEY).touch(mode=0o600)
        (folder / KEY).write_text(settings.SECRET_KEY)
        (folder / "whole").touch(mode=0o600)
        with tarfile.open(folder / "whole", "w") as archive:
            for member in (DUMP, KEY):
                archive.add(folder / member, member)
        (folder / "whole").replace(target)


def restore_backup(source: Path) -> None:
    """Into an empty database, embedded or external, all or nothing."""
    if connection.introspection.table_names():
        raise ConflictError(
            "The database is not empty. Restore into a new GROUNDBOOK_HOME or a new database."
        )
    with TemporaryDirectory() as name:
        folder = Path(name)
        try:
            with tarfile.open(source) as archive:
                for member in (DUMP, KEY):
                    with (folder / member).open("wb") as copy:
                        shutil.copyfileobj(archive.extractfile(member) or BytesIO(), copy)
        except (tarfile.TarError, KeyError, EOFError):
            raise InvalidError(f"{source} is not a whole Groundbook backup.") from None
        key = (folder / KEY).read_text().strip()
        key_is_configured = bool(os.environ.get("GROUNDBOOK_SECRET_KEY"))
        if key_is_configured and key not in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
            raise ConflictError(
                "The backup's tokens and credentials need its own secret key, which "
                f"`tar -xOf {source} {KEY}` prints. Set GROUNDBOOK_SECRET_KEY to it."
            )
        url = os.environ.get("DATABASE_URL") or PostgresServer(settings.HOME).url()
        _run("pg_restore", url, "--single-transaction", "--no-owner", "--no-privileges", str(folder / DUMP))
        if not key_is_configured:
            settings.HOME.secret_key_file.write_text(key)


def _run(name: str, url: str, *arguments: str) -> None:
    address = {key: str(value) for key, value in conninfo_to_dict(url).items()}
    password = (
        {"PGPASSWORD": address.pop("password")} if "password" in address else {}
    )  # not for `ps` to show
    done = subprocess.run(
        [program(name), f"--dbname={make_conninfo(**address)}", *arguments],
        env={**os.environ, **password},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise ServiceError(f"{name} failed: {done.stderr.strip()}")
