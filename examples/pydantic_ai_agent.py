"""A pydantic-ai agent that answers from Groundbook, over MCP.

pip install "pydantic-ai-slim[mcp,anthropic]"
export GROUNDBOOK_URL=http://127.0.0.1:8000 GROUNDBOOK_TOKEN=gb_...
python examples/pydantic_ai_agent.py anthropic:MODEL "What was net revenue last month?"
"""

import asyncio
import os
import sys

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models import Model


async def answer(model: Model | str, question: str) -> str:
    groundbook = MCPToolset(
        f"{os.environ['GROUNDBOOK_URL']}/mcp",
        auth=os.environ["GROUNDBOOK_TOKEN"],
        include_instructions=True,  # they teach the model how to use the tools
        max_retries=5,  # a refusal says what would work, so let the model try again
    )
    result = await Agent(model, toolsets=[groundbook]).run(question)
    return result.output


if __name__ == "__main__":
    print(asyncio.run(answer(*sys.argv[1:])))
