# Options go in BENCH, as in: make bench BENCH='--sections main --workloads agent --proxies callgate,relay'
BENCH ?=
PEERS := bench/.cache

.PHONY: bench bench-json bench-portkey bench-litellm

# Portkey is among the default proxies; with --proxies, only the peers named are installed.
bench: .venv/.dev $(if $(findstring --proxies,$(BENCH)),,bench-portkey) \
		$(foreach peer,portkey litellm,$(if $(findstring $(peer),$(BENCH)),bench-$(peer)))
	$(BIN)/python -m bench $(BENCH)

bench-json: .venv/.dev
	$(INSTALL) jiter==0.21.0 streaming-json-parser==0.3.0
	$(BIN)/python -m bench.json_speed

bench-portkey: $(PEERS)/portkey/.installed
bench-litellm: $(PEERS)/litellm/.installed

$(PEERS)/portkey/.installed: bench/peers/package.json
	@command -v npm >/dev/null || { echo "Portkey needs Node.js and npm: install them," \
		"or run make bench BENCH='--proxies callgate,relay,nginx'." >&2; exit 1; }
	mkdir -p $(@D)
	cp $< $(@D)
	cd $(@D) && npm install --silent --ignore-scripts --no-audit --no-fund --no-package-lock
	@touch $@

$(PEERS)/litellm/.installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet 'litellm[proxy]==1.108.22'
	@touch $@
