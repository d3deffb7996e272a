"""Runs a recipe with a scripted model, in the frameworks' own environment, and prints the model's answer."""

import asyncio
import json
import sys

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from examples import langchain_agent, pydantic_ai_agent

QUESTION = "What is revenue by size band?"
SQL = "SELECT size_band, MEASURE({}) FROM orders GROUP BY 1"


def next_step(instructions, replies):
    """Get a context, misspell the metric, put that right, and answer with all that the model was told."""
    if not replies:
        return "get_context", {"question": QUESTION}
    if len(replies) == 3:
        return None, json.dumps([instructions, *replies])
    sql = SQL.format("revenu" if len(replies) == 1 else "revenue")
    return "run_sql", {"source": "shop", "sql": sql, "receipt": json.loads(replies[0])["receipt"]}


def for_pydantic_ai(messages, info):
    parts = [part for message in messages for part in message.parts]
    replies = [
        part.model_response() if part.part_kind == "retry-prompt" else part.model_response_str()
        for part in parts
        if part.part_kind in ("tool-return", "retry-prompt")
    ]
    tool, content = next_step(info.instructions, replies)
    return ModelResponse(parts=[ToolCallPart(tool, content) if tool else TextPart(content)])


class ForLangChain(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        replies = [each.text for each in messages if isinstance(each, ToolMessage)]
        tool, content = next_step(messages[0].text, replies)
        call = {"name": tool, "args": content, "id": str(len(replies))}
        message = AIMessage("", tool_calls=[call]) if tool else AIMessage(content)
        return ChatResult(generations=[ChatGeneration(message=message)])


if __name__ == "__main__":
    recipe, model = {
        "pydantic-ai": (pydantic_ai_agent, FunctionModel(for_pydantic_ai)),
        "langchain": (langchain_agent, ForLangChain()),
    }[sys.argv[1]]
    sys.stdout.write(asyncio.run(recipe.answer(model, QUESTION)))
