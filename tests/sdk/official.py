"""Tool loops on the providers' own Python SDKs."""

import json

import anthropic
import openai
from google import genai
from openai.lib.responses_tool_runner import RegisteredFunction, ResponsesToolRunner

from tests.sdk.driver import KEY, MODEL, PROMPT, python_client

NOTE = {
    "name": "note",
    "parameters": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}
RESPONSES_NOTE = {"type": "function", **NOTE}


def _openai(run):
    timeout = run.idle_seconds or openai.NOT_GIVEN
    return openai.OpenAI(base_url=f"{run.url}/v1", api_key=KEY, max_retries=0, timeout=timeout)


def openai_loop(run):
    """The loops that users of the package write for themselves."""
    with _openai(run) as client:
        (_chat_loop if run.dialect == "openai-chat" else _responses_loop)(client, run)


def _chat_loop(client, run):
    messages = [{"role": "user", "content": PROMPT}]
    tools = [{"type": "function", "function": NOTE}]
    while True:
        message = _chat_turn(client, run, model=MODEL, messages=messages, tools=tools).choices[0].message
        if not message.tool_calls:
            return
        messages.append(message)
        for call in message.tool_calls:
            messages.append(
                {"role": "tool", "tool_call_id": call.id, "content": _execute(call.function, run)}
            )


def _chat_turn(client, run, **request):
    if not run.stream:
        completion = client.chat.completions.create(**request)
        run.shown += completion.choices[0].message.content or ""
        return completion
    with client.chat.completions.stream(**request) as events:
        for event in events:
            if event.type == "content.delta":
                run.shown += event.delta
        return events.get_final_completion()


def _responses_loop(client, run):
    request = {"input": PROMPT}
    while request["input"]:
        response = _responses_turn(client, run, model=MODEL, tools=[RESPONSES_NOTE], **request)
        results = [
            {"type": "function_call_output", "call_id": item.call_id, "output": _execute(item, run)}
            for item in response.output
            if item.type == "function_call"
        ]
        request = {"input": results, "previous_response_id": response.id}


def _responses_turn(client, run, **request):
    if not run.stream:
        response = client.responses.create(**request)
        run.shown += response.output_text
        return response
    with client.responses.stream(**request) as events:
        for event in events:
            run.show_responses_event(event)
        return events.get_final_response()


def _execute(call, run):
    return {"note": run.tool()}[call.name](**json.loads(call.arguments))


def responses_runner_loop(run):
    note = RegisteredFunction(RESPONSES_NOTE, lambda arguments: run.tool()(**arguments))
    runner = ResponsesToolRunner(functions=[note])
    request = {"model": MODEL, "input": PROMPT}
    with _openai(run) as client:
        if run.stream:
            runner.run(client, request, stream=True, on_event=run.show_responses_event)
        else:
            run.shown = runner.run(client, request).output_text


def anthropic_loop(run):
    timeout = run.idle_seconds or anthropic.NOT_GIVEN
    with anthropic.Anthropic(base_url=run.url, api_key=KEY, max_retries=0, timeout=timeout) as client:
        runner = client.beta.messages.tool_runner(
            model=MODEL,
            max_tokens=1024,
            messages=[{"role": "user", "content": PROMPT}],
            tools=[anthropic.beta_tool(run.tool())],
            stream=run.stream,
        )
        for turn in runner:
            texts = turn.text_stream if run.stream else (b.text for b in turn.content if b.type == "text")
            for text in texts:
                run.shown += text


def gemini_loop(run):
    options = {"base_url": run.url, "timeout": run.idle_seconds and int(run.idle_seconds * 1000)}
    with genai.Client(api_key=KEY, http_options=options) as client:
        chat = client.chats.create(model=MODEL, config={"tools": [run.tool()]})
        for chunk in chat.send_message_stream(PROMPT) if run.stream else [chat.send_message(PROMPT)]:
            run.shown += "".join(part.text or "" for part in chunk.parts or [])


CLIENTS = [
    python_client("openai (Python)", "openai", ["openai-chat", "openai-responses"], openai_loop),
    python_client("ResponsesToolRunner (Python)", "openai", ["openai-responses"], responses_runner_loop),
    python_client("anthropic (Python)", "anthropic", ["anthropic"], anthropic_loop),
    python_client("google-genai", "google-genai", ["gemini"], gemini_loop),
]
