"""The Host, Origin and token checks, and where keys go."""

from base64 import b64encode

import pytest

from gateway.testing.replies import Call, Reply, request
from gateway.testing.upstream import RawAnswer
from tests.judging import TOOLS
from tests.processes import free_port
from tests.server.rigs import raw_request

KEYED = 'api_key_env = "KEY"\ntoken = "TOKEN"'


def hello(seen):
    return Reply("Hi")


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "Gate.Test:80"}, 200),
        ({"Host": "a.svc.test"}, 200),
        ({"Origin": "https://app.test"}, 200),
        ({"Host": "rebound.test"}, 403),
        ({"Host": "localhost.rebound.test"}, 403),
        ({"Origin": "https://app.test.other.test"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
async def test_web_pages_are_kept_out(rig, headers, status):
    config = 'allowed_hosts = ["gate.test", "*.svc.test"]\nallowed_origins = ["https://app.test/"]'
    running = await rig(respond=hello, config=config)
    response, _ = await running.ask(headers=headers)
    assert (response.status, len(running.upstream.requests)) == (status, status == 200)
    assert response.headers.get("Access-Control-Allow-Origin") == (
        headers.get("Origin") if status == 200 else None
    )
    assert (await running.http.get("/_callgate/metrics", headers=headers)).status == (
        403 if "Origin" in headers else status
    )
    assert (await running.http.get("/_callgate/health", headers=headers)).status == 200


async def test_an_allowed_page_gets_its_preflight_without_a_token(rig):
    running = await rig(config='token = "TOKEN"\nallowed_origins = ["https://app.test"]')
    headers = {"Origin": "https://app.test", "Access-Control-Request-Headers": "authorization"}
    response = await running.http.options("/v1/chat/completions", headers=headers)
    assert (response.status, response.headers["Access-Control-Allow-Headers"]) == (204, "authorization")


@pytest.mark.parametrize(
    ("dialect", "given", "forwarded"),
    [
        ("openai-chat", {"headers": {"Authorization": "Bearer TOKEN"}}, ("Authorization", "Bearer PROVIDER")),
        ("openai-chat", {"headers": {"api-key": "TOKEN"}}, ("api-key", "PROVIDER")),
        ("anthropic", {"headers": {"x-api-key": "TOKEN"}}, ("x-api-key", "PROVIDER")),
        ("anthropic", {"headers": {"x-callgate-token": "TOKEN"}}, ("x-api-key", "PROVIDER")),
        ("gemini", {"params": {"key": "TOKEN"}}, ("x-goog-api-key", "PROVIDER")),
    ],
)
async def test_the_token_is_swapped_for_the_providers_key(rig, dialect, given, forwarded):
    running = await rig(respond=hello, config=KEYED, environment={"KEY": "PROVIDER\n"})
    await running.ask(dialect, **given)
    (seen,) = running.upstream.requests
    assert seen.headers[forwarded[0]] == forwarded[1]
    assert "TOKEN" not in f"{seen.headers} {seen.query}"


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer TOKE"}, {"x-api-key": "é"}, {"Authorization": "Basic !"}]
)
async def test_nothing_but_the_probes_works_without_the_token(rig, headers):
    running = await rig(respond=hello, config=KEYED, environment={"KEY": "PROVIDER"})
    assert (await running.ask(headers=headers))[0].status == 401
    assert (await running.http.get("/_callgate/metrics", headers=headers)).status == 401
    assert (await running.http.get("/_callgate/ready", headers=headers)).status == 200
    browser = {"Authorization": "Basic " + b64encode(b"me:TOKEN").decode()}
    assert (await running.http.get("/_callgate/metrics", headers=browser)).status == 200


async def test_a_clients_own_key_passes_and_the_token_never_does(rig):
    running = await rig(respond=hello, config='token = "TOKEN"')
    await running.ask(headers={"Authorization": "Bearer OWN", "x-callgate-token": "TOKEN"})
    await running.ask(headers={"Authorization": "Bearer TOKEN"})
    assert [seen.headers.get("Authorization") for seen in running.upstream.requests] == ["Bearer OWN", None]


@pytest.mark.parametrize("log_format", ["json", "text"])
async def test_no_key_prompt_or_argument_reaches_a_log_or_an_error(rig, capfd, caplog, log_format):
    caplog.set_level("DEBUG")
    config = f"""
        log_level = "debug"
        log_format = "{log_format}"
        upstreams.gone = {{ url = "http://127.0.0.1:{free_port()}?sig=SECRET", headers = {{ k = "SECRET" }} }}
    """
    answers = [
        Reply(calls=[Call("note", '{"text":"SECRET","mode":"SECRET"}')]),
        Reply(calls=[Call("note", '{"text":SECRET}')]),
        RawAnswer(status=302, headers={"Location": "http://me:SECRET@127.0.0.1/?key=SECRET"}),
        RawAnswer([b"data: SECRET\n\n"]),
        RawAnswer([b"data: {"], reset=True),
    ]
    running = await rig(*answers, config=config)
    path, sent = request("openai-chat", TOOLS, prompt="SECRET")
    errors = []
    for prefix in [""] * len(answers) + ["/gone"]:
        url, headers = (
            f"{prefix}{path}?key=SECRET",
            {"Authorization": "Bearer SECRET", "traceparent": "SECRET"},
        )
        errors.append(await (await running.http.post(url, json=sent, headers=headers)).read())
    errors.append(await raw_request(running, "GET /?key=SECRET HTTP/9"))
    errors.append(await raw_request(running, "GET / HTTP/1.1\r\nAuthorization : SECRET"))
    errors.append(await (await running.http.get("/_callgate/metrics")).read())
    log = capfd.readouterr().err + caplog.text
    assert log.count("decision") == len(answers) + 1
    assert "SECRET" not in log + str(errors)
