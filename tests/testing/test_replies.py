"""The providers' own SDKs are the judges of whether a rendering is right."""

import json

import anthropic
import openai
import pytest
from google import genai

from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from tests.processes import threaded_upstream

REPLY = Reply("Saving é.", [Call("note", '{\n"text": "A"}', "one"), Call("wipe", "{}", "two")])
MESSAGES = [{"role": "user", "content": "Go"}]


def read_chat(url, stream):
    chat = openai.OpenAI(base_url=url, api_key="unused").chat.completions
    if stream:
        with chat.stream(model="m", messages=MESSAGES) as events:
            completion = events.get_final_completion()
    else:
        completion = chat.create(model="m", messages=MESSAGES)
    message = completion.choices[0].message
    calls = [(c.id, c.function.name, json.loads(c.function.arguments)) for c in message.tool_calls]
    return message.content, calls, completion.usage.completion_tokens


def read_responses(url, stream):
    responses = openai.OpenAI(base_url=url, api_key="unused").responses
    if stream:
        with responses.stream(model="m", input="Go") as events:
            response = events.get_final_response()
    else:
        response = responses.create(model="m", input="Go")
    calls = [(c.call_id, c.name, json.loads(c.arguments)) for c in response.output[1:]]
    return response.output_text, calls, response.usage.output_tokens


def read_anthropic(url, stream):
    messages = anthropic.Anthropic(base_url=url, api_key="unused").messages
    if stream:
        with messages.stream(model="m", max_tokens=9, messages=MESSAGES) as events:
            message = events.get_final_message()
    else:
        message = messages.create(model="m", max_tokens=9, messages=MESSAGES)
    calls = [(c.id, c.name, c.input) for c in message.content[1:]]
    return message.content[0].text, calls, message.usage.output_tokens


def read_gemini(url, stream):
    with genai.Client(api_key="unused", http_options={"base_url": url}) as client:
        if stream:
            chunks = list(client.models.generate_content_stream(model="m", contents="Go"))
        else:
            chunks = [client.models.generate_content(model="m", contents="Go")]
    text = "".join(part.text or "" for chunk in chunks for part in chunk.parts)
    calls = [(c.id, c.name, c.args) for chunk in chunks for c in chunk.function_calls or []]
    return text, calls, chunks[-1].usage_metadata.candidates_token_count


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("read", [read_chat, read_responses, read_anthropic, read_gemini])
def test_the_sdk_reads_back_what_was_scripted(read, stream):
    with threaded_upstream(REPLY) as upstream:
        text, calls, output_tokens = read(upstream.url, stream)
    assert text == "Saving é."
    assert calls == [("one", "note", {"text": "A"}), ("two", "wipe", {})]
    assert output_tokens == REPLY.output_tokens


@pytest.mark.parametrize("read", [read_chat, read_responses, read_anthropic, read_gemini])
def test_the_sdk_raises_an_in_band_error(read):
    with (
        threaded_upstream(Reply("Saving.", error="Out of capacity")) as upstream,
        pytest.raises((openai.APIError, anthropic.APIError, genai.errors.APIError), match="Out of capacity"),
    ):
        read(upstream.url, stream=True)


@pytest.mark.parametrize("dialect", ["anthropic", "gemini"])
def test_arguments_sent_as_an_object_keep_their_faults(dialect):
    assert b':{"a":1,"a":2},' in replies.body(dialect, Reply(calls=[Call("note", '{"a":1,"a":2}')]))


def test_partial_arguments_name_each_leaf():
    reply = Reply(calls=[Call("note", '{"a": ["xyz", 1], "b c": true, "d": null}')])
    chunks = json.loads(b"".join(replies.frames("gemini", reply, 2, json_array=True, partial_args=True)))
    parts = [chunk["candidates"][0]["content"]["parts"][0] for chunk in chunks]
    assert [part["functionCall"]["partialArgs"][0] for part in parts[1:-2]] == [
        {"jsonPath": "$.a[0]", "stringValue": "xy", "willContinue": True},
        {"jsonPath": "$.a[0]", "stringValue": "z", "willContinue": True},
        {"jsonPath": "$.a[0]", "stringValue": ""},
        {"jsonPath": "$.a[1]", "numberValue": 1},
        {"jsonPath": '$["b c"]', "boolValue": True},
        {"jsonPath": "$.d", "nullValue": None},
    ]
    assert parts[-2] == {"functionCall": {}}


def test_an_unknown_dialect_is_named_with_the_known_ones():
    with pytest.raises(ValueError, match="'openai': choose from openai-chat, "):
        replies.frames("openai", REPLY)
