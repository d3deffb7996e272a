"""Where an embedded installation keeps things, and as whom its servers run."""

import fcntl
import os
import pwd
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self

import platformdirs


class ServiceError(Exception):
    """The embedded services cannot run. The message says why."""


def is_root() -> bool:
    return os.geteuid() == 0


def service_account() -> pwd.struct_passwd | None:
    """PostgreSQL refuses to run as root, so root's servers run as `nobody`."""
    return pwd.getpwnam("nobody") if is_root() else None


def cache_folder() -> Path:
    """For programs. Root's own cache is out of the service account's reach."""
    default = platformdirs.site_cache_path if is_root() else platformdirs.user_cache_path
    return Path(os.environ.get("GROUNDBOOK_CACHE") or default("groundbook")).absolute()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def private_folder(path: Path) -> Path:
    """A folder that only the service account can enter."""
    account = service_account()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.mkdir(mode=0o700, exist_ok=True)
    owners = {os.geteuid(), account.pw_uid} if account else {os.geteuid()}
    if path.is_symlink() or path.stat().st_uid not in owners:
        raise ServiceError(
            f"{path} belongs to another user. Run as that user, or choose another GROUNDBOOK_HOME."
        )
    if account:
        os.chown(path, account.pw_uid, account.pw_gid)
    path.chmod(0o700)
    return path


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def configured(cls) -> Self:
        chosen = os.environ.get("GROUNDBOOK_HOME") or platformdirs.user_data_path("groundbook")
        return cls(Path(chosen).expanduser().resolve())

    @property
    def sockets(self) -> Path:
        """Outside the home, since a socket's path may have only about 100 bytes.

        Not TMPDIR: every process of the installation must arrive at the same place.
        """
        return Path("/tmp") / f"groundbook-{sha256(bytes(self.path)).hexdigest()[:16]}"

    @property
    def secret_key_file(self) -> Path:
        return self.path / "secret-key"

    def secret_key(self) -> str:
        """Generated on first use."""
        with locked(self.path / "secret-key.lock"):
            self.secret_key_file.touch(mode=0o600)
            if not self.secret_key_file.stat().st_size:
                self.secret_key_file.write_text(secrets.token_urlsafe(48))
            return self.secret_key_file.read_text().strip()
