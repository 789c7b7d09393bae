"""What the page is sent, by a real gateway."""

import asyncio
import json
import shlex
import shutil
import tomllib

import pytest
from yarl import URL

from gateway.guard import Decision
from gateway.recording import find_recordings
from gateway.server.inspector.history import CAPACITY
from gateway.testing.replies import DIALECTS, Call, Reply

TOOLS = {"save": {"type": "object", "properties": {"text": {"type": "string"}, "size": {"type": "integer"}}}}
GOOD = Call("save", '{"text":"private-words"}')
BAD = Call("save", '{"text":"privé","size":true}')
PATHS = ["/_callgate/", "/_callgate/main.js", "/_callgate/api/exchanges", "/_callgate/api/exchanges/0-1"]


def recording_in(folder, mode="all"):
    return f"[record]\ndirectory = {json.dumps(str(folder))}\nmode = '{mode}'\n"


async def api(rig, path, status=200):
    async with rig.http.get(f"/_callgate/api/{path}") as response:
        assert response.status == status
        return await response.json()


async def latest(rig, source="exchanges"):
    return await api(rig, f"{source}/{(await api(rig, source))['rows'][0]['key']}")


async def status_of(rig, path, **options):
    async with rig.http.get(path, **options) as response:
        return response.status


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("dialect", DIALECTS)
async def test_a_recording_gives_the_failing_byte_and_keyword(rig, tmp_path, dialect, stream):
    rig = await rig(Reply(calls=[GOOD, BAD]), config=recording_in(tmp_path / "a b"))
    await rig.ask(dialect, tools=TOOLS, stream=stream)
    detail = await latest(rig)
    assert [call["reason"] for call in detail["calls"]] == [None, "schema_invalid"]
    good, bad = detail["recording"]["calls"]
    assert (good["text"]["mark"], good["text"]["after"]) == (None, GOOD.arguments)
    assert (bad["text"]["before"], bad["text"]["mark"]) == ('{"text":"privé","size":', "t")
    assert bad["schema"]["before"].endswith('"size": {"') and bad["schema"]["mark"] == "type"
    [folder] = find_recordings(tmp_path)
    assert shlex.split(detail["recording"]["command"])[::4] == ["callgate", str(folder)]


async def test_structured_output_is_shown_like_arguments(rig, tmp_path):
    rig = await rig(Reply(BAD.arguments), config=recording_in(tmp_path))
    await rig.ask(tools={}, output_schema=TOOLS["save"])
    [output] = (await latest(rig))["recording"]["outputs"]
    assert (output["text"]["mark"], output["schema"]["mark"]) == ("t", "type")


async def test_a_call_cut_by_a_token_limit_is_marked_at_its_end(rig, tmp_path):
    rig = await rig(Reply(calls=[Call("save", '{"text":"a')], finish="length"), config=recording_in(tmp_path))
    await rig.ask(tools=TOOLS)
    detail = await latest(rig)
    assert detail["recording"]["calls"][0]["text"]["mark"] == ""
    assert not any("retries" in each["toml"] for each in detail["advice"]["settings"])


async def test_absent_arguments_that_lack_a_key_do_not_look_cut(rig, tmp_path):
    rig = await rig(Reply(calls=[Call("save", "")]), config=recording_in(tmp_path))
    await rig.ask(tools={"save": {"required": ["text"]}})
    [call] = (await latest(rig))["recording"]["calls"]
    assert (call["text"]["mark"], call["schema"]["mark"]) == (None, "required")


@pytest.mark.parametrize("error", [None, "the provider repeats private-words"])
async def test_without_a_recording_no_argument_or_quote_is_sent(rig, error):
    rig = await rig(Reply(calls=[GOOD], error=error))
    _, body = await rig.ask(tools=TOOLS)
    assert error is None or error.encode() in body
    detail = await latest(rig)
    assert detail["recording"] is None
    assert "private" not in json.dumps([detail, await api(rig, "exchanges")])


async def test_a_deleted_recording_leaves_the_verdict(rig, tmp_path):
    rig = await rig(Reply(calls=[BAD]), config=recording_in(tmp_path / "kept"))
    await rig.ask(tools=TOOLS)
    shutil.rmtree(tmp_path / "kept")
    detail = await latest(rig)
    assert detail["decision"]["reason"] == "schema_invalid"
    assert "recording.json" in detail["recording"]["error"]


async def test_each_suggested_setting_averts_the_refusal(rig):
    refusing = await rig(Reply(calls=[BAD]))
    await refusing.ask(tools=TOOLS)
    retry, warn = (await latest(refusing))["advice"]["settings"]
    for setting, outcomes in ((retry, ["allowed", "refused"]), (warn, ["warned"])):
        relaxed = await rig(Reply(calls=[BAD]), Reply(calls=[GOOD]), config=setting["toml"])
        response, _ = await relaxed.ask(tools=TOOLS)
        assert response.status == 200
        assert [row["outcome"] for row in (await api(relaxed, "exchanges"))["rows"]] == outcomes


async def test_a_suggestion_keeps_what_the_upstream_already_warns_of(rig):
    rig = await rig(Reply(calls=[BAD]), config="[upstreams.default.guard]\nwarn = ['runaway']")
    await rig.ask(tools=TOOLS)
    suggested = tomllib.loads((await latest(rig))["advice"]["settings"][-1]["toml"])
    assert suggested == {"upstreams": {"default": {"guard": {"warn": ["runaway", "schema_invalid"]}}}}


async def test_the_buffer_is_bounded_and_a_cursor_gets_only_news(rig):
    rig = await rig(config="log_level = 'error'")

    def report(*numbers):
        for number in numbers:
            rig.gateway.services.report(Decision(str(number), "default", None), rig.gateway.settings.policy)

    report(*range(CAPACITY + 5))
    first = await api(rig, "exchanges")
    assert [int(row["id"]) for row in first["rows"]] == list(range(CAPACITY + 4, 4, -1))
    await api(rig, "exchanges/4-1", status=404)
    report(-1, -2)
    news = await api(rig, f"exchanges?after={first['cursor']}")
    assert ([row["id"] for row in news["rows"]], news["about"]) == (["-2", "-1"], None)
    for foreign in ("3-0therrun", "nonsense", "-1"):
        again = await api(rig, f"exchanges?after={foreign}")
        assert again["about"] and len(again["rows"]) == CAPACITY


async def test_replay_lists_its_recordings_and_names_a_damaged_one(rig, tmp_path):
    recording = await rig(Reply(calls=[GOOD]), Reply(), Reply(calls=[BAD]), config=recording_in(tmp_path))
    for _ in range(3):
        await recording.ask(tools=TOOLS)
    await api(recording, "recordings", status=404)
    replaying = await rig(config=f"[replay]\ndirectory = {json.dumps(str(tmp_path))}")
    damaged = find_recordings(tmp_path)[1]
    (damaged / "recording.json").write_text("{")
    listing, _ = await asyncio.gather(api(replaying, "recordings"), api(replaying, "recordings"))
    assert [row["outcome"] for row in listing["rows"]] == ["refused", "allowed"]
    assert damaged.name in listing["problems"][0]
    assert (await latest(replaying, "recordings"))["recording"]["calls"][0]["text"]["mark"] == "t"
    await api(replaying, f"recordings/{find_recordings(tmp_path)[0].name}", status=404)


@pytest.mark.parametrize("name", ["..%2Froutes.py", "%2E%2E", "static/main.js", "api/", "x.js"])
async def test_only_its_own_files_are_served(rig, name):
    assert await status_of(await rig(), URL(f"/_callgate/{name}", encoded=True)) == 404


@pytest.mark.parametrize("path", PATHS)
async def test_the_gateways_checks_come_first(rig, path):
    rig = await rig(config="token = 'the-right-token-here'\nallowed_origins = ['https://app.example']")
    token = {"x-callgate-token": "the-right-token-here"}
    assert await status_of(rig, path) == 401
    assert await status_of(rig, path, headers=token) == (404 if path == PATHS[-1] else 200)
    for header in (
        {"Host": "a.example"},
        {"Origin": "https://app.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ):
        assert await status_of(rig, path, headers=token | header) == 403


async def test_it_can_be_turned_off(rig):
    rig = await rig(environment={"CALLGATE_INSPECTOR": "false"})
    assert [await status_of(rig, path) for path in PATHS] == [404] * len(PATHS)
    assert await status_of(rig, "/_callgate/metrics") == 200


async def test_the_policy_allows_only_the_pages_own_files(rig):
    async with (await rig()).http.get("/_callgate") as response:
        assert (response.url.path, response.content_type) == ("/_callgate/", "text/html")
        policy = dict(each.split(" ", 1) for each in response.headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert {sources for name, sources in policy.items() if name.endswith("-src")} == {"'none'", "'self'"}
