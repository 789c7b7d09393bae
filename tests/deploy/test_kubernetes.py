"""The sidecar of config/kubernetes.yaml, with its own variables and probes, before a scripted provider."""

import aiohttp
import pytest
import yaml
from openai import OpenAI

from gateway.settings import Limits, SettingsError, load_settings
from gateway.testing.replies import Reply
from tests.deploy import image
from tests.processes import threaded_upstream

POD = yaml.safe_load((image.ROOT / "config/kubernetes.yaml").read_text())["spec"]["template"]["spec"]
(SIDECAR,), (APP,) = POD["initContainers"], POD["containers"]
SECRET = {"provider-key": "the-providers-key", "token": "the-gateways-token"}
BY_POD_ADDRESS = {"Host": "10.244.1.7:8642"}


def variables_of(container):
    return {
        each["name"]: each.get("value") or SECRET[each["valueFrom"]["secretKeyRef"]["key"]]
        for each in container["env"]
    }


@pytest.fixture(scope="module")
def provider():
    with threaded_upstream(respond=lambda seen: Reply("Hello.")) as upstream:
        yield upstream


@pytest.fixture(scope="module")
def sidecar(provider):
    variables = variables_of(SIDECAR) | {"CALLGATE_UPSTREAM": f"{provider.url}/v1"}
    with image.container(image.environment(variables)) as gateway:
        yield gateway


async def status_of(url, headers):
    async with aiohttp.request("GET", url, headers=headers) as response:
        return response.status


def test_the_sidecar_outlives_the_app_and_has_time_to_drain():
    assert SIDECAR["restartPolicy"] == "Always"
    assert POD["terminationGracePeriodSeconds"] > Limits().shutdown_grace_seconds


def test_service_links_are_off_as_they_would_stop_start_up():
    assert POD["enableServiceLinks"] is False
    with pytest.raises(SettingsError, match="CALLGATE_SERVICE_HOST"):
        load_settings(environment=variables_of(SIDECAR) | {"CALLGATE_SERVICE_HOST": "10.96.0.9"})


@pytest.mark.parametrize("kind", ["startupProbe", "readinessProbe", "livenessProbe"])
async def test_a_probe_by_pod_address_needs_no_token(sidecar, kind):
    probe = SIDECAR[kind]["httpGet"]
    assert str(probe["port"]) == image.environment(variables_of(SIDECAR))["CALLGATE_PORT"]
    assert await status_of(sidecar.url + probe["path"], BY_POD_ADDRESS) == 200


async def test_scraping_by_pod_address_needs_the_token(sidecar):
    url, token = f"{sidecar.url}/_callgate/metrics", {"Authorization": f"Bearer {SECRET['token']}"}
    assert await status_of(url, BY_POD_ADDRESS | token) == 200
    assert await status_of(url, BY_POD_ADDRESS) == 401
    assert await status_of(url, token | {"Host": "rebound.example"}) == 403
    assert await status_of(url, token | BY_POD_ADDRESS | {"Origin": "https://page.example"}) == 403


def test_the_apps_token_is_exchanged_for_the_providers_key(sidecar, provider):
    app = variables_of(APP)
    url = app["OPENAI_BASE_URL"].replace(":8642", f":{sidecar.port}")
    with OpenAI(base_url=url, api_key=app["OPENAI_API_KEY"]) as client:
        assert client.chat.completions.create(model="m", messages=[]).choices[0].message.content == "Hello."
    assert provider.requests[-1].headers["Authorization"] == f"Bearer {SECRET['provider-key']}"
