"""A source's URL, and the operator's limits on what it may name."""

import os
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self
from urllib.parse import quote

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from common.errors import ForbiddenError, InvalidError
from warehouses.connector import Connector, FileConnector
from warehouses.connectors import CONNECTORS
from warehouses.connectors.postgres import PostgresConnector
from warehouses.connectors.redshift import RedshiftConnector

MAX_URL = 20_000
_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_DEFAULT_PORTS = {"443", "3306", "5432", "5439", "8080", "8123", "8443"}


@dataclass(frozen=True)
class AddressPolicy:
    """What a source may name."""

    folders: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()  # patterns, such as *.example.com
    own_database: tuple[str, int, str] | None = None  # its host or socket folder, port and name


@dataclass(frozen=True)
class Address:
    """A URL that was checked against an `AddressPolicy`. Its text form shows no secret."""

    connector: Connector
    url: URL = field(repr=False)

    @classmethod
    def parse(cls, text: str, policy: AddressPolicy) -> Self:
        if len(text) > MAX_URL or not text.strip().isprintable():
            raise InvalidError(f"A URL is one line of at most {MAX_URL:,} characters.")
        try:
            url = make_url(text.strip())
        except (ArgumentError, ValueError):
            # Not chained: the original error can repeat the password.
            raise InvalidError(
                "That is not a database URL, such as postgresql://USER:PASSWORD@HOST/NAME "
                "or, for a file, sqlite:////data/shop.db."
            ) from None
        connector = CONNECTORS.get(url.get_backend_name())
        if connector is None:
            raise InvalidError(f"The URL must begin with one of: {', '.join(CONNECTORS)}.")
        _check_form(connector, url)
        _check_policy(connector, url, policy)
        return cls(connector, url)

    @property
    def place(self) -> tuple[str, ...]:
        """Equal for two addresses of one database, whatever their accounts."""
        url = self.url
        options = (url.query.get(name) for name in ("host", "port", "unix_socket", "catalog"))
        return (
            self.connector.dialect,
            *(str(part or "") for part in (url.host, url.port, url.database, *options)),
        )

    @property
    def database(self) -> str:
        """The database or catalog that it names, in folded case, or the real path of its file."""
        if isinstance(self.connector, FileConnector):
            return str(_real(self.url.database or ""))
        return str(self.url.query.get("catalog") or self.url.database or "").partition("/")[0].casefold()

    def shares_names_with(self, other: "Address") -> bool:
        """Tell whether a table's full name means the same at both, as far as the URLs show."""
        # Other warehouses have the database in a table's name, or call a schema so.
        is_apart = isinstance(self.connector, FileConnector | PostgresConnector | RedshiftConnector)
        return _server(self.url) == _server(other.url) and (not is_apart or self.database == other.database)

    def __str__(self) -> str:
        return self.url.difference_update_query(self.connector.secret_options).render_as_string()

    def without_secrets(self, text: str) -> str:
        secrets = [self.url.password, *(self.url.query.get(name) for name in self.connector.secret_options)]
        for secret in map(str, filter(None, secrets)):
            text = text.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return text


def _check_form(connector: Connector, url: URL) -> None:
    if "@" in (url.host or ""):
        raise InvalidError("Write an @ in the password as %40.")
    if any(
        "\x00" in str(part)
        for part in (url.username, url.password, url.host, url.database, *url.query.values())
    ):
        raise InvalidError("The URL contains a NUL character.")
    for name, value in url.query.items():
        if name not in connector.options:
            allowed = ", ".join(sorted(connector.options)) or "none"
            raise InvalidError(
                f"The option {name!r} is not allowed. Options for {connector.dialect}: {allowed}."
            )
        if not isinstance(value, str):
            raise InvalidError(f"The option {name} is given more than once.")


def _check_policy(connector: Connector, url: URL, policy: AddressPolicy) -> None:
    hosts, files = connector.hosts(url), connector.files(url)
    own = policy.own_database
    if isinstance(connector, PostgresConnector) and own and _is_database(url, *own):
        raise ForbiddenError("That is Groundbook's own database, which cannot be a source.")
    for host in hosts:
        if not any(fnmatchcase(host.lower(), pattern.lower()) for pattern in policy.hosts):
            raise ForbiddenError(
                f"The host {host} is not allowed. An operator can add it to GROUNDBOOK_SOURCE_HOSTS."
            )
    for file in files:
        path = _real(file)
        if not any(path.is_relative_to(_real(folder)) for folder in policy.folders):
            raise ForbiddenError(
                f"The file {file} is not allowed. An operator can add its folder to GROUNDBOOK_SOURCE_FILES."
            )
        if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
            raise InvalidError(f"There is no file {file} on the machine that Groundbook runs on.")


def _is_database(url: URL, host: str, port: int, name: str) -> bool:
    """Other names for the same server are caught after connecting, by the tables that it has."""
    given = str(url.query.get("host") or url.host)
    if host.startswith("/"):
        # A private socket trusts whoever reaches it, so no database behind it is a source.
        return _real(given) == _real(host)
    same_host = given.lower() == host.lower() or {given.lower(), host.lower()} <= _LOOPBACK
    return same_host and str(url.query.get("port") or url.port or 5432) == str(port) and url.database == name


def _server(url: URL) -> tuple[str, str]:
    host = str(url.query.get("host") or url.query.get("unix_socket") or url.host or "")
    host = str(_real(host)) if host.startswith("/") else host.lower()
    port = str(url.query.get("port") or url.port or "")
    return "localhost" if host in _LOOPBACK else host, "" if port in _DEFAULT_PORTS else port


def _real(path: str) -> Path:
    return Path(os.path.realpath(path))
