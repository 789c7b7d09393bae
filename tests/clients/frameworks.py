"""Tool loops on the Python agent frameworks. All are asynchronous, as that is where their idle timers are."""

import asyncio
import atexit

import agents
import httpx2
import openai
import pydantic_ai
from langchain.agents import create_agent
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import AIMessageChunk
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.google import GoogleModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.google import GoogleProvider
from pydantic_ai.providers.openai import OpenAIProvider

from gateway.testing.replies import DIALECTS
from tests.sdk.driver import KEY, MODEL, PROMPT, python_client

# One event loop for all runs, because LangChain keeps its connections between them.
_runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
atexit.register(_runner.close)


async def langchain_loop(run):
    agent = create_agent(_langchain_model(run), [run.tool()])
    task = {"messages": [{"role": "user", "content": PROMPT}]}
    if not run.stream:
        run.shown = (await agent.ainvoke(task))["messages"][-1].text
        return
    async for message, _ in agent.astream(task, stream_mode="messages"):
        if isinstance(message, AIMessageChunk):
            run.shown += message.text


def _langchain_model(run):
    common = {"model": MODEL, "api_key": KEY, "max_retries": 0}
    if run.dialect == "gemini":
        # On its default transport, aiohttp, `timeout` is a total and there is no idle timer to test.
        transport = {"client_args": {"transport": httpx2.AsyncHTTPTransport()}} if run.idle_seconds else {}
        return ChatGoogleGenerativeAI(base_url=run.url, timeout=run.idle_seconds, **common, **transport)
    common["stream_chunk_timeout"] = run.idle_seconds
    if run.dialect == "anthropic":
        return ChatAnthropic(base_url=run.url, max_tokens=1024, **common)
    return ChatOpenAI(base_url=f"{run.url}/v1", use_responses_api=run.dialect == "openai-responses", **common)


async def pydantic_ai_loop(run):
    async def show(_context, events):
        async for event in events:
            match event:
                case pydantic_ai.PartStartEvent(part=pydantic_ai.TextPart(content=text)):
                    run.shown += text
                case pydantic_ai.PartDeltaEvent(delta=pydantic_ai.TextPartDelta(content_delta=text)):
                    run.shown += text

    settings = {"timeout": run.idle_seconds} if run.idle_seconds else None
    async with pydantic_ai.Agent(
        _pydantic_ai_model(run), tools=[run.tool()], model_settings=settings
    ) as agent:
        if run.stream:
            await agent.run(PROMPT, event_stream_handler=show)
        else:
            run.shown = (await agent.run(PROMPT)).output


def _pydantic_ai_model(run):
    if run.dialect == "gemini":
        return GoogleModel(MODEL, provider=GoogleProvider(base_url=run.url, api_key=KEY))
    if run.dialect == "anthropic":
        model = AnthropicModel(MODEL, provider=AnthropicProvider(base_url=run.url, api_key=KEY))
    else:
        kind = OpenAIChatModel if run.dialect == "openai-chat" else OpenAIResponsesModel
        model = kind(MODEL, provider=OpenAIProvider(base_url=f"{run.url}/v1", api_key=KEY))
    model.client.max_retries = 0
    return model


async def openai_agents_loop(run):
    timeout = run.idle_seconds or openai.NOT_GIVEN
    kind = agents.OpenAIChatCompletionsModel if run.dialect == "openai-chat" else agents.OpenAIResponsesModel
    config = agents.RunConfig(tracing_disabled=True)
    async with openai.AsyncOpenAI(
        base_url=f"{run.url}/v1", api_key=KEY, max_retries=0, timeout=timeout
    ) as api:
        agent = agents.Agent("notes", model=kind(MODEL, api), tools=[agents.function_tool(run.tool())])
        if not run.stream:
            run.shown = (await agents.Runner.run(agent, PROMPT, run_config=config)).final_output
            return
        async for event in agents.Runner.run_streamed(agent, PROMPT, run_config=config).stream_events():
            if event.type == "raw_response_event":
                run.show_responses_event(event.data)


def _blocking(loop):
    return lambda run: _runner.run(loop(run))


CLIENTS = [
    python_client("LangChain", "langchain", DIALECTS, _blocking(langchain_loop)),
    python_client("pydantic-ai", "pydantic-ai-slim", DIALECTS, _blocking(pydantic_ai_loop)),
    python_client(
        "openai-agents", "openai-agents", ["openai-chat", "openai-responses"], _blocking(openai_agents_loop)
    ),
]
