import json

import pytest
from yarl import URL

from gateway.dialects import Target
from gateway.recording.fingerprint import Fingerprint
from tests.judging import small_windows

CHAT = "/v1/chat/completions"
GEMINI = "/models/m:generateContent"


def of(body, path=CHAT, method="POST"):
    url = URL(path)
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    return Fingerprint.of(method, Target(url.path, url.query), data)


def form(boundary, content):
    return b"--%b\r\nContent-Disposition: form-data\r\n\r\n%b\r\n--%b--\r\n" % (boundary, content, boundary)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (of(b'{"a":[{"x":1,"y":"\xc3\xa9"}],"b":2}'), of(b'{ "b": 2, "a": [{"y": "\\u00e9", "x": 1}] }')),
        (of({}), of({}, "/chat/completions/")),
        (of({}), of({}, "/v1beta/openai/chat/completions")),
        (of({}, "/api/v1/embeddings"), of({}, "/embeddings")),
        (of({}, f"/v1beta{GEMINI}?key=a&alt=sse"), of({}, f"/v1/projects/p{GEMINI}?alt=sse&api-key=b")),
        (of(b"", "/v1/responses/resp_1", "GET"), of(b"", "/responses/resp_1", "GET")),
        (of({"tools": [{"type": "mcp", "headers": {"a": "b"}}]}), of({"tools": [{"type": "mcp"}]})),
        (of({"mcp_servers": [{"authorization_token": "a"}]}), of({"mcp_servers": [{}]})),
        (
            of({"tools": [{"mcpServers": [{"via": {"headers": 1}}]}]}),
            of({"tools": [{"mcpServers": [{"via": {}}]}]}),
        ),
        (of(form(b"abc", b"sound")), of(form(b"xyz", b"sound"))),
    ],
)
def test_the_same_request(one, other):
    assert one.key == other.key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (of({"a": [1, 2]}), of({"a": [2, 1]})),
        (of({"a": 2**70}), of({"a": 2**70 + 1})),
        (of({"a": "\ud800"}), of({"a": "\ud801"})),
        (of({"a": [0] * 5000}), of({"a": [0] * 5001})),
        (of({"tools": [{"schema": {"headers": 1}}]}), of({"tools": [{"schema": {"headers": 2}}]})),
        (of({}, GEMINI), of({}, "/models/n:generateContent")),
        (of({}, GEMINI), of({}, f"{GEMINI}?alt=sse")),
        (of(b"", "/files?page_token=a", "GET"), of(b"", "/files?page_token=b", "GET")),
        (of(b"", "/responses/a", "GET"), of(b"", "/responses/b", "GET")),
        (of(b"", "/files/a", "GET"), of(b"", "/files/a", "DELETE")),
        (of(form(b"abc", b"sound")), of(form(b"abc", b"noise"))),
        (of(b'{"a":' * 5000), of(b"\xff")),
    ],
)
def test_different_requests(one, other):
    assert one.key != other.key


def test_differences_are_named_as_they_are_ignored():
    sent = of({"messages": ["today", "b"], "metadata": {"trace": 2, "team": 1}, "seed": 1}, f"{CHAT}?a=1")
    recorded = of({"messages": ["yesterday", "b"], "metadata": {"team": 1}, "user": "u"})
    differences = sent.differences(recorded)
    assert differences == [
        "messages.0 differs",
        "metadata.trace is new",
        "seed is new",
        "$query is new",
        "user is missing",
    ]
    names = [each.split()[0] for each in differences]
    assert sent.without(names).key == recorded.without(names).key
    assert sent.without(names[1:]).key != recorded.without(names[1:]).key


@pytest.mark.parametrize("name", ["messages.1", "metadata.trace"])
def test_what_is_ignored_may_be_absent(name):
    bare = {"messages": ["a"]}
    full = bare | ({"messages": ["a", "b"]} if name == "messages.1" else {"metadata": {"trace": 1}})
    assert of(full).without([name]).key == of(bare).without([name]).key


@pytest.mark.parametrize(
    ("method", "path", "endpoint"),
    [
        ("POST", CHAT, "/chat/completions"),
        ("POST", "/v1/responses", "/responses"),
        ("GET", "/v1/responses/resp_1", "/responses/resp_1"),
        ("POST", "/v1/messages", "/messages"),
        ("POST", "/api/anthropic/v1/messages", "/messages"),
        ("POST", "/v1/threads/t/messages", "/threads/t/messages"),
        ("POST", "/v1/messages/count_tokens", "/messages/count_tokens"),
        ("POST", f"/v1beta{GEMINI}", GEMINI),
        ("POST", "/v1/projects/p/publishers/anthropic/models/m:rawPredict", "/models/m:rawPredict"),
        ("POST", "/v1/projects/p/endpoints/1:streamGenerateContent", ":streamGenerateContent"),
        ("POST", "/v1/embeddings", "/embeddings"),
    ],
)
def test_the_endpoints_of_format_1(method, path, endpoint):
    """A change to any of these would orphan committed recordings."""
    assert of({}, path, method).endpoint == endpoint


def test_reading_a_request_in_windows_does_not_change_its_fingerprint():
    text = 'é😀"\n' * 50
    body = {
        "z": text,
        "input": [{"b": text, "a": [2**70, 1e22, None]}],
        "many": [text] * 5000,
        "o": {"k": text},
    }
    expected = of(body)
    with small_windows(100):
        assert of(body) == expected
