# Options go in SOAK and FUZZ, as in: make soak SOAK='held --scale 0.1' and make fuzz FUZZ='json --seconds 60'
SOAK ?=
FUZZ ?=

.PHONY: soak fuzz

soak: .venv/.dev
	$(BIN)/python -m bench.soak $(SOAK)

fuzz: .venv/.dev
	$(INSTALL) atheris==3.0.0
	$(BIN)/python -m bench.fuzz $(FUZZ)
