import anyio
import click

from groundbook.cli.shell import installation


@click.command()
@click.option("--url", help="A server to pass requests on to, such as https://groundbook.example.com.")
@click.option("--token", envvar="GROUNDBOOK_TOKEN", show_envvar=True, required=True, help="An API token.")
def mcp(url: str | None, token: str) -> None:
    """Speak MCP on standard input and output.

    Without --url, it uses this machine's installation, whether or not the server runs.
    """
    from governance.actions import authenticate
    from groundbook.mcp import stdio

    if url:
        if not url.startswith(("http://", "https://")):
            raise click.BadParameter("it must start with http:// or https://.", param_hint="--url")
        anyio.run(stdio.relay, f"{url.rstrip('/').removesuffix('/mcp')}/mcp", token.strip())
        return
    with installation():
        authenticate(token.strip())  # a host shows why a server would not start, but not why it has no tools
        anyio.run(stdio.serve_locally, token.strip())
