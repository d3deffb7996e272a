"""The protocol's two requests, answered on a few threads.

This uses the SDK's low-level server because the tool list depends on the caller's token.
"""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import anyio
from django.db import InterfaceError, OperationalError, close_old_connections
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from common.errors import GroundbookError, UnavailableError
from governance.access import Actor
from groundbook.mcp.tool import refusal
from groundbook.mcp.tools import INSTRUCTIONS, TOOLS
from groundbook.web.admission import threads_needed
from groundbook.web.outages import note_outage

T = TypeVar("T")
Request = ServerRequestContext[Any]


class WorkerThreads:
    """Runs blocking work outside Django's request cycle, and does what that cycle would do after it."""

    def __init__(self) -> None:
        self._limiter = anyio.CapacityLimiter(threads_needed())

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        def then_release() -> T:
            try:
                return work(*arguments)
            except (OperationalError, InterfaceError) as error:
                raise UnavailableError(note_outage(error)) from error
            finally:
                close_old_connections()

        return await anyio.to_thread.run_sync(then_release, limiter=self._limiter)


def build_server(threads: WorkerThreads, identify: Callable[[Request], Awaitable[Actor]]) -> Server[Any]:
    async def list_tools(request: Request, _: object) -> types.ListToolsResult:
        try:
            actor = await identify(request)
        except GroundbookError as error:
            raise MCPError(types.INVALID_REQUEST, str(error)) from error
        return types.ListToolsResult(
            tools=[tool.listing(actor) for tool in TOOLS.values() if tool.is_offered_to(actor)]
        )

    async def call_tool(request: Request, call: types.CallToolRequestParams) -> types.CallToolResult:
        if call.name not in TOOLS:
            raise MCPError(types.INVALID_PARAMS, f"There is no tool named {call.name[:100]!r}.")
        try:
            return await threads.run(TOOLS[call.name].call, await identify(request), call.arguments or {})
        except GroundbookError as error:
            return refusal(error)

    return server_with(list_tools, call_tool)


def server_with(
    list_tools: Callable[[Request, Any], Awaitable[types.ListToolsResult]],
    call_tool: Callable[[Request, types.CallToolRequestParams], Awaitable[types.CallToolResult]],
) -> Server[Any]:
    return Server(
        "groundbook",
        title="Groundbook",
        version="1",
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: None,  # no argument travels in a header
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
