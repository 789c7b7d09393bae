"""The clients that `make test-clients` puts through the tests in tests/sdk."""

from tests.clients import frameworks, node

CLIENTS = frameworks.CLIENTS + node.CLIENTS
