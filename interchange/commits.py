"""Asks git which commit some files are from."""

import subprocess
from pathlib import Path

from interchange.bundle import DBT_ARTIFACTS


def commit_of(path: Path) -> str:
    """Return the checkout's commit, ending in -dirty if the files were changed since, or "" outside git."""
    # dbt's artifacts are not committed, so they are from the commit of the project around them.
    if path.name.lower() in DBT_ARTIFACTS or (path / DBT_ARTIFACTS[0]).is_file():
        path = next(
            (each for each in (path, *path.parents[:2]) if (each / "dbt_project.yml").is_file()), path
        )
    folder, name = (path, ".") if path.is_dir() else (path.parent, path.name)

    def git(*arguments: str) -> str:
        command = ["git", "--literal-pathspecs", "--no-optional-locks", *arguments]
        return subprocess.run(
            command, cwd=folder, capture_output=True, check=True, timeout=10, text=True, errors="replace"
        ).stdout.strip()

    try:
        if not git("ls-files", "--", name):
            return ""
        changes = git("status", "--porcelain", "--untracked-files=no", "--", name)
        return git("rev-parse", "HEAD") + ("-dirty" if changes else "")
    except (OSError, subprocess.SubprocessError):
        return ""
