"""A LangChain agent that answers from Groundbook, over MCP.

pip install "langchain[mcp,anthropic]"
export GROUNDBOOK_URL=http://127.0.0.1:8000 GROUNDBOOK_TOKEN=gb_...
python examples/langchain_agent.py anthropic:MODEL "What was net revenue last month?"
"""

import asyncio
import os
import sys

from fastmcp import Client
from langchain.agents import create_agent
from langchain.chat_models import BaseChatModel
from langchain.mcp import MCPAdapter


async def answer(model: BaseChatModel | str, question: str) -> str:
    client = Client(f"{os.environ['GROUNDBOOK_URL']}/mcp", auth=os.environ["GROUNDBOOK_TOKEN"], timeout=300)
    async with MCPAdapter(client) as groundbook:
        # The server's instructions teach the model how to use the tools. LangChain does not pass them on.
        agent = create_agent(
            model, await groundbook.list_tools(), system_prompt=groundbook.client.instructions
        )
        result = await agent.ainvoke({"messages": [{"role": "user", "content": question}]})
    return result["messages"][-1].text


if __name__ == "__main__":
    print(asyncio.run(answer(*sys.argv[1:])))
