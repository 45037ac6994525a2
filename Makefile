PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
LINKS := $(addprefix src/joulebyte/,analysis capture ciphers configs core firmware instruments \
	models reports)

# The tests already take every core, and threads within them would only wait for each other.
test test-full: export OPENBLAS_NUM_THREADS = 1

.PHONY: demo test test-full lint generate site bench

demo: $(INSTALLED)
	$(BIN)/joulebyte measure ascon-aead128 chacha20-poly1305 aes-128-gcm \
		--target rp2040,stm32f411 --bytes 16,64,1KiB
	$(BIN)/joulebyte analyze examples/h100-chacha/counter.csv \
		--windows examples/h100-chacha/longest-windows.csv --boundary board

test: $(INSTALLED)
	$(BIN)/pytest -n auto --dist worksteal -m "not full"

# These take longer, or need the Debian packages in .ci/packages.txt.
test-full: $(INSTALLED)
	$(BIN)/pytest -n auto --dist worksteal -m full

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Renews the files that follow from the code.
generate: $(INSTALLED)
	$(BIN)/python docs/generate

site: $(INSTALLED)
	$(BIN)/mkdocs build --strict

bench: $(INSTALLED)
	set -e; for script in benchmarks/*.py; do echo "== $$script"; $(BIN)/python $$script; done

# Editors and mypy cannot follow setup.py's mapping of folders, so links in src/ mirror it.
$(LINKS):
	ln -s ../../$(subst firmware,firmware-triggers,$(@F)) $@

$(INSTALLED): pyproject.toml setup.py constraints.txt | $(LINKS)
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c constraints.txt -e ".[dev]"
	echo "$(CURDIR)/src" > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/joulebyte.pth"
	touch $@
