"""The page, in headless Chromium, against a gateway process."""

import http.client
import json
import os
import re
import shlex
import shutil
from contextlib import ExitStack, closing
from dataclasses import dataclass

import pytest
from playwright.sync_api import expect, sync_playwright

from gateway.testing import replies
from gateway.testing.replies import Call, Reply
from gateway.testing.upstream import RawAnswer, ScriptedUpstream
from tests.processes import PATIENCE_SECONDS, GatewayProcess, gateway_process, threaded_upstream
from tests.recording.making import record

# Without these, Chromium calls its makers as it starts.
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
]
SAVE = {"type": "object", "properties": {"mode": {"enum": ["new"]}}}
TOOLS = {"save": SAVE, "look": {"type": "object"}}
HEALTHY = Reply(calls=[Call("look", "{}")])
DOOMED = Reply("Saving.", [Call("look", "{}"), Call("save", '{"mode":"old","text":"' + "x" * 4000 + '"}')])
UNOFFERED = Reply(calls=[Call("erase", "{}")])
NARROW = {"width": 360, "height": 700}

expect.set_options(timeout=PATIENCE_SECONDS * 1000)


@dataclass
class Served:
    gateway: GatewayProcess
    upstream: ScriptedUpstream

    @property
    def address(self):
        return f"{self.gateway.url}/_callgate/"

    def send(self, answer, model="small", tools=TOOLS):
        """Returns the exchange's ID."""
        self.upstream.queue.append(answer)
        path, request = replies.request("openai-chat", tools)
        with closing(http.client.HTTPConnection("127.0.0.1", self.gateway.port)) as connection:
            connection.request("POST", path, json.dumps(request | {"model": model}))
            response = connection.getresponse()
            response.read()
            return response.headers["x-callgate-id"]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser):
    """It fails its test on a script error, a breach of the security policy or a request for anything else."""
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Failed to load" in message.text or faults.append(message.text))
        page.on("request", lambda request: "/_callgate/" in request.url or faults.append(request.url))
        yield page
    assert faults == []


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def start(*arguments, **options):
            upstream = stack.enter_context(threaded_upstream(pause=0.002))
            gateway = stack.enter_context(gateway_process("--upstream", upstream.url, *arguments, **options))
            return Served(gateway, upstream)

        yield start


def test_the_empty_page_says_what_to_do_and_fills_by_itself(page, serve):
    served = serve()
    page.goto(served.address)
    expect(page.locator("#welcome pre")).to_have_text(served.gateway.url)
    served.send(UNOFFERED)
    expect(page.locator("#detail h2")).to_contain_text("tool_not_offered")
    expect(page.locator("#welcome")).to_be_hidden()
    expect(page.locator("#detail")).to_contain_text("Start the gateway with --record DIR")
    served.gateway.process.terminate()
    expect(page.get_by_role("status")).to_have_text("The gateway is not answering")


def test_a_refusal_is_explained(page, serve, tmp_path):
    served = serve("--record", tmp_path)
    exchange = served.send(DOOMED)
    served.send(UNOFFERED)
    page.goto(f"{served.address}#exchanges/{exchange}")
    expect(page.locator(".where dd")).to_have_text(["save", "/mode", "enum", "9"])
    expect(page.locator(".tag")).to_have_text(["withheld with its batch", "schema_invalid"])
    expect(page.locator("mark")).to_have_text(["o", "enum"])
    expect(page.locator(".timeline b")).to_have_text(["Waited", "Forwarded", "Held", "Cancelled", "Refused"])
    expect(page.locator(".settings")).to_contain_text('warn = ["schema_invalid"]')
    page.get_by_role("button", name="Copy").last.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    [folder] = tmp_path.glob(f"*{exchange}*")
    assert shlex.split(page.evaluate("navigator.clipboard.readText()")) == ["callgate", "replay", str(folder)]


@pytest.mark.parametrize(
    ("config", "answer", "heading", "steps"),
    [
        ("", HEALTHY, "Allowed", ["Waited", "Held", "Released"]),
        ("", RawAnswer([b"{}"], status=429), "Relayed", ["Waited", "Forwarded"]),
        ("", RawAnswer(status=307), "upstream_failed", ["Waited", "Refused"]),
        ("guard.mode = 'observe'", UNOFFERED, "Would be refused", ["Waited", "Forwarded"]),
        ("guard.warn = ['tool_not_offered']", UNOFFERED, "Warned", ["Waited", "Held", "Released"]),
    ],
)
def test_other_outcomes(page, serve, config, answer, heading, steps):
    served = serve(config=config)
    served.send(answer)
    page.goto(served.address)
    expect(page.locator("#detail h2")).to_contain_text(heading)
    expect(page.locator(".timeline b")).to_have_text(steps)
    expect(page.locator("#detail")).not_to_contain_text(re.compile(r"undefined|null|NaN|\[object"))


def test_a_broken_rule_is_not_shown_beside_a_schema_that_was_met(page, serve, tmp_path):
    rule = "rules = [{ tool = 'save', schema.properties.path.pattern = '^src/' }]"
    served = serve("--record", tmp_path, config=rule)
    served.send(Reply(calls=[Call("save", '{"path":"/etc"}')]))
    page.goto(served.address)
    expect(page.locator("mark")).to_have_text(["/"])
    expect(page.locator(".panes pre")).to_have_count(1)


def test_an_observer_says_that_the_client_may_have_more_calls_than_are_listed(page, serve):
    served = serve(config="guard.mode = 'observe'")
    served.send(Reply(calls=[*UNOFFERED.calls, *HEALTHY.calls]))
    page.goto(served.address)
    expect(page.locator(".call h4 code")).to_have_text(["erase"])
    expect(page.locator("#detail header")).to_contain_text("later calls are not listed")


def test_filters_narrow_the_list_and_the_chart(page, serve):
    served = serve()
    for answer, model in ((HEALTHY, "small"), (DOOMED, "small"), (UNOFFERED, "large"), (HEALTHY, "large")):
        served.send(answer, model)
    page.goto(served.address)
    listed, chart = page.locator("#rows .tools"), page.locator("#chart")
    expect(chart).to_have_accessible_name(re.compile("2 allowed, 2 refused$"))
    page.locator("#verdicts .refused").click()
    expect(listed).to_have_text(["erase", "look, save"])
    expect(chart).to_have_accessible_name(re.compile(": 2 refused$"))
    page.locator("#model").select_option("small")
    expect(listed).to_have_text(["look, save"])
    page.locator("#reason").select_option("tool_not_offered")
    page.get_by_role("button", name="Clear the filters").click()
    page.locator("#tool").select_option("look")
    expect(listed).to_have_text(["look", "look, save", "look"])


def test_markup_from_a_model_stays_text(page, serve, tmp_path):
    markup = "<img src=x onerror=console.log(1)></pre><script>console.log(2)</script>`<b>`"
    served = serve("--record", tmp_path)
    schema = {"description": markup, "properties": {markup: {"type": "integer"}}}
    served.send(Reply(calls=[Call(markup, json.dumps({"a": markup, markup: "x"}))]), markup, {markup: schema})
    page.goto(served.address)
    for place in ("#rows .tools", "#rows .notes", "#tool", ".sentence", ".call h4", ".panes pre"):
        expect(page.locator(place).first).to_contain_text(markup)
    expect(page.locator(".panes pre").last).to_contain_text(markup)
    expect(page.locator("main img, main script")).to_have_count(0)


def test_it_works_by_keyboard_while_traffic_arrives(page, serve):
    served = serve()
    served.send(HEALTHY)
    served.send(UNOFFERED)
    page.goto(served.address)
    rows, heading = page.locator("#rows a"), page.locator("#detail h2")
    expect(heading).to_contain_text("Refused")
    for _ in range(7):  # three verdicts, three menus, the list
        page.keyboard.press("Tab")
    expect(rows.first).to_be_focused()
    page.keyboard.press("ArrowDown")
    expect(heading).to_contain_text("Allowed")
    served.send(UNOFFERED)
    expect(rows.nth(2)).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("#detail")).to_be_focused()
    expect(heading).to_contain_text("Allowed")
    page.keyboard.press("Escape")
    expect(rows.nth(2)).to_be_focused()


def test_the_keys_work_as_soon_as_the_page_opens(page, serve):
    served = serve()
    served.send(HEALTHY)
    served.send(UNOFFERED)
    page.goto(served.address)
    expect(page.locator("#detail h2")).to_contain_text("Refused")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#rows a").last).to_be_focused()
    expect(page.locator("#detail h2")).to_contain_text("Allowed")
    page.locator("#tool").press("ArrowDown")
    expect(page.locator("#tool")).to_have_value("erase")


def test_a_narrow_screen_shows_one_pane_at_a_time(page, serve, tmp_path):
    served = serve("--record", tmp_path)
    served.send(Reply(calls=[Call("long_name" * 30, "{}")]), model="long-model" * 30)
    page.set_viewport_size(NARROW)
    page.goto(served.address)
    row, detail = page.locator("#rows a"), page.locator("#detail")
    fits = "each => each.scrollWidth <= each.clientWidth"
    expect(row).to_be_visible()
    expect(detail).to_be_hidden()
    assert page.locator("html").evaluate(fits) and row.evaluate(fits)
    row.press("Enter")
    expect(page.locator(".timeline")).to_be_visible()
    expect(row).to_be_hidden()
    assert detail.evaluate(fits)
    page.keyboard.press("Escape")
    expect(row).to_be_focused()


def test_it_follows_the_colour_scheme(page, serve):
    page.goto(serve().address)
    for scheme, is_dark in (("light", False), ("dark", True)):
        page.emulate_media(color_scheme=scheme)
        style = page.evaluate(
            "(({color, backgroundColor}) => [color, backgroundColor])(getComputedStyle(document.body))"
        )
        ink, paper = (sum(map(int, re.findall(r"\d+", colour))) for colour in style)
        assert (paper < ink) == is_dark


def test_replay_browses_the_recordings(page, serve, tmp_path):
    serve("--record", tmp_path).send(DOOMED)
    page.goto(serve("--replay", tmp_path).address)
    expect(page.get_by_role("status")).to_have_text("1 recording")
    expect(page.locator("mark")).to_have_text(["o", "enum"])
    page.get_by_role("link", name="Live").click()
    expect(page.locator("#welcome h2")).to_have_text("Waiting for the first request")


def test_a_verdict_from_a_later_release_leaves_the_other_recordings_listed(page, serve, tmp_path):
    record(tmp_path)
    manifest = record(tmp_path) / "recording.json"
    manifest.write_text(manifest.read_text().replace('"verdict": "allowed"', '"verdict": "deferred"'))
    page.goto(serve("--replay", tmp_path).address)
    expect(page.get_by_role("status")).to_contain_text("1 recording left out")
    expect(page.locator("#rows a")).to_have_count(1)


def test_the_token_is_the_browsers_password(browser, serve):
    token = "the-right-token-here"
    served = serve(env={"CALLGATE_TOKEN": token})
    with browser.new_context(http_credentials={"username": "anyone", "password": token}) as context:
        page = context.new_page()
        page.goto(served.address)
        expect(page.get_by_role("status")).to_have_text("Live")
    with browser.new_context(http_credentials={"username": "anyone", "password": "wrong"}) as context:
        assert context.new_page().goto(served.address).status == 401
