"""Calling a Groundbook server, for commands that then need no installation of their own."""

import io
import zipfile
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import click
import httpx2
from pydantic import TypeAdapter

from common.errors import InvalidError
from interchange.bundle import Bundle

T = TypeVar("T")

TIMEOUT_SECONDS = 900


def _not_empty(context: click.Context, option: click.Parameter, address: str | None) -> str | None:
    """Refuse what an unset variable in CI gives, or the command would turn to an installation of its own."""
    if address is not None and not address.strip():
        raise click.BadParameter("It is empty. Give the server's address.")
    return address


server_option = click.option("--server", callback=_not_empty, help="Ask the Groundbook at this address.")
token_option = click.option("--token", envvar="GROUNDBOOK_TOKEN", help="For --server.")


@dataclass(frozen=True, repr=False)
class RemoteServer:
    address: str
    token: str

    @classmethod
    def at(cls, address: str, token: str | None) -> Self:
        if not token:
            raise InvalidError("--server needs a token, in GROUNDBOOK_TOKEN or --token.")
        return cls(address, token.strip())

    def call(self, method: str, route: str, reply: type[T], **request: Any) -> T:
        """Return the reply as that type. `request` is passed on to httpx."""
        url, headers = f"{self.address.rstrip('/')}/api/v1/{route}", {"Authorization": f"Bearer {self.token}"}
        try:
            response = httpx2.request(method, url, headers=headers, timeout=TIMEOUT_SECONDS, **request)
            if not response.is_success:
                raise InvalidError(f"{self.address} refused: {_why(response)}")
            return TypeAdapter(reply).validate_json(response.content or b"null")
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            raise InvalidError(
                f"No Groundbook answers at {self.address} ({type(error).__name__})."
            ) from error


def _why(response: httpx2.Response) -> str:
    """Return the problem's detail, or the status if something else answered, such as a proxy."""
    try:
        return str(response.json()["detail"])
    except (ValueError, KeyError, TypeError):
        return f"{response.status_code} {response.reason_phrase}"


def as_upload(bundle: Bundle) -> dict[str, tuple[str, bytes]]:
    """Return the files as one ZIP archive, which the server knows by the same name."""
    folder, data = bundle.name.lstrip(".") or "files", io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in bundle.files:
            archive.writestr(f"{folder}/{file.path}", file.data)
    return {"files": ("files.zip", data.getvalue())}
