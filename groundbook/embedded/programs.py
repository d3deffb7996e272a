"""conda-forge's builds of the servers, installed once into the cache."""

import asyncio
import os
import sys
from pathlib import Path

from groundbook.embedded.home import ServiceError, cache_folder, locked

# A data folder belongs to one major version of PostgreSQL, so that version is fixed.
PACKAGES = ("postgresql=18", "pgvector>=0.8", "redis-server>=7")


def program(name: str) -> Path:
    prefix = cache_folder() / "services-18"
    complete = prefix / ".complete"
    if not complete.exists():
        umask = os.umask(0o022)  # the service account must be able to run them
        try:
            with locked(cache_folder() / "install.lock"):
                if not complete.exists():
                    print(f"Downloading PostgreSQL and Redis into {prefix}", file=sys.stderr)  # noqa: T201
                    asyncio.run(_install(prefix))
                    complete.touch()
        finally:
            os.umask(umask)
    return prefix / "bin" / name


async def _install(prefix: Path) -> None:
    import rattler  # slow to import, and needed only once
    from rattler.exceptions import GatewayError, InstallerError, SolverError

    cache = cache_folder()
    try:
        records = await rattler.solve(
            ["conda-forge"],
            PACKAGES,
            gateway=rattler.Gateway(cache_dir=cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=True)
    except (GatewayError, InstallerError, SolverError) as error:
        raise ServiceError(
            f"PostgreSQL and Redis could not be downloaded from conda-forge: {error}\n"
            "The first start needs the internet, unless DATABASE_URL and REDIS_URL are set."
        ) from error
