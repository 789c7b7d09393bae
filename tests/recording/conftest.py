import pytest

from tests.server.conftest import rig  # noqa: F401


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "recordings"


@pytest.fixture
def recording_rig(rig, folder):  # noqa: F811
    def start(*answers, mode="all", **options):
        environment = {"CALLGATE_RECORD__DIRECTORY": str(folder), "CALLGATE_RECORD__MODE": mode}
        return rig(*answers, environment=environment, **options)

    return start


@pytest.fixture
def replaying_rig(rig, folder):  # noqa: F811
    def start(*, config="", **replay):
        settings = {"directory": folder, **replay}
        environment = {f"CALLGATE_REPLAY__{name.upper()}": str(value) for name, value in settings.items()}
        return rig(environment=environment, config=config)

    return start
