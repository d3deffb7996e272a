"""Finding and loading the commands. Django takes seconds to import, so nothing here does it until it must."""

import ast
import logging.config
import os
import pkgutil
import secrets
from importlib import import_module
from pathlib import Path
from typing import Any

import click

_FOLDER = Path(__file__).parent
_SUPERVISORS = ("serve", "demo")  # they live long, and leave all that needs the apps to other processes


class LazyGroup(click.Group):
    """Imports a command only when it is run, after Django is set up."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_modules())

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        from django.conf import settings

        if not settings.configured and any(each.partition("=")[0] == "--server" for each in args):
            # It signs nothing here, and without one the settings would make a home folder to keep a key in.
            os.environ.setdefault("GROUNDBOOK_SECRET_KEY", secrets.token_urlsafe())
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = _modules().get(cmd_name)
        if module is None:
            return None
        load_settings(with_apps=cmd_name not in _SUPERVISORS)
        command: click.Command = getattr(import_module(f"groundbook.cli.{module}"), module)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        described = [click.Command(name, help=_docstring(module)) for name, module in _modules().items()]
        click.Group(commands=described).format_commands(ctx, formatter)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except Exception:
            from groundbook.cli.base import plain_errors

            with plain_errors():
                raise


@click.group(cls=LazyGroup)
@click.version_option(package_name="groundbook")
def main() -> None:
    """Reviewed knowledge and recalled schema for data agents."""


def load_settings(*, with_apps: bool) -> None:
    import django
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "groundbook.settings")
    try:
        if with_apps:
            django.setup()
        else:
            logging.config.dictConfig(settings.LOGGING)
    except (ImproperlyConfigured, OSError, ValueError) as error:
        cause = f"{error}: {error.__cause__}" if error.__cause__ else error
        # Its status is 2, which `check`, `evaluate` and `impact` do not use for a verdict.
        raise click.UsageError(f"A setting in the environment cannot be used: {cause}") from error


def _modules() -> dict[str, str]:
    """By the command's name. The module of `import` is `import_`."""
    names = (module.name for module in pkgutil.iter_modules([str(_FOLDER)]))
    return {name.rstrip("_"): name for name in names if name not in ("base", "group", "remote")}


def _docstring(module: str) -> str | None:
    """That of the module's command, read without importing it."""
    statements = ast.parse((_FOLDER / f"{module}.py").read_bytes()).body
    [command] = (each for each in statements if isinstance(each, ast.FunctionDef) and each.name == module)
    return ast.get_docstring(command)
