# Runs the tests in tests/sdk on the agent frameworks and the Node SDKs. Needs Node 20.18 or newer, and npm.
.PHONY: test-clients

# More workers than cores, because the heartbeat tests mostly wait.
test-clients: .venv-clients/.installed tests/clients/node_modules/.installed
	.venv-clients/bin/pytest tests/sdk --clients=tests.clients.catalog --numprocesses=3

.venv-clients/.installed: pyproject.toml constraints.txt tests/clients/requirements.txt tests/clients/clients.mk
	$(PYTHON) -m venv .venv-clients
	.venv-clients/bin/python -m pip install --quiet --constraint constraints.txt \
		--editable . pytest pytest-asyncio pytest-xdist trustme --requirement tests/clients/requirements.txt
	@touch $@

tests/clients/node_modules/.installed: tests/clients/package.json
	cd tests/clients && npm install --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
	@touch $@
