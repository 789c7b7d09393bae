import os

import pytest

from tests.processes import loopback_environment


@pytest.fixture(scope="session", autouse=True)
def _the_shell_has_no_say():
    """Gateways and SDKs in this process would obey a developer's proxy, keys and settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - loopback_environment().keys():
            patch.delenv(name)
        yield
