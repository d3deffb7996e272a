"""The `groundbook` command. Each module here, but `shell`, holds the command of its name."""

from groundbook.cli.shell import main

__all__ = ["main"]
