# Each target installs what it needs first. docs/setup.md describes them.

SHELL := bash
export PATH := $(PATH):$(HOME)/.cargo/bin

WITH_ROS := . scripts/ros-env.sh &&
# Cargo as colcon ran it, so that everything shares one build.
ROS_CARGO := $(WITH_ROS) sh "$$SAFECOUNT_WORKSPACE/build/safecount/cargo.sh"
RUST_TESTS := $(ROS_CARGO) test --locked --release --workspace --features ros
PYTHON := .venv/bin/python
export PYO3_BUILD_EXTENSION_MODULE := 1

.PHONY: help ros module tools demo test test-build test-rust test-python lint bench clean
.NOTPARALLEL:

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

ros: ## Build the ROS 2 package
	@scripts/build-ros.sh

# The Python package's native part, for the tests.
module: ros
	$(ROS_CARGO) build --quiet --locked --release --workspace --lib --features ros
	install target/release/libsafecount_native.so python/safecount/_native.abi3.so

tools:
	@scripts/install-tools.sh

demo: ros ## Launch the node, send it the examples, and drive two toward a wall
	@$(WITH_ROS) scripts/isolated.sh python3 examples/demo.py

test: test-python test-rust ## Run every test

test-rust: ros ## Run the Rust tests
	$(RUST_TESTS) $(if $(SAFECOUNT_DATA),-- --include-ignored --skip ::benchmark::)

test-build: ros
	$(RUST_TESTS) --no-run

# ROS ships pytest plugins that fail to load in a current pytest.
test-python: module tools ## Run the Python tests; PYTEST_ARGS picks some
	@command -v chromium >/dev/null || scripts/install-system.sh chromium
	$(WITH_ROS) SAFECOUNT_BIN="$$SAFECOUNT_WORKSPACE/install/bin/safecount" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \
		scripts/isolated.sh $(PYTHON) -m pytest $(PYTEST_ARGS)

lint: ros tools ## Run the formatters' checks, the linters and the type checker
	@command -v shellcheck >/dev/null || scripts/install-system.sh shellcheck
	cargo fmt --check --all
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	$(ROS_CARGO) clippy --locked --release --workspace --features ros --all-targets -- --deny warnings
	$(PYTHON) -m ruff format --check
	$(PYTHON) -m ruff check
	$(PYTHON) -m mypy python/safecount $(sort $(wildcard examples/*.py examples/*/*.py benches/*.py scripts/*.py scripts/*/*.py))
	shellcheck --external-sources .ci/run cmake/*.sh.in $(wildcard */*.sh */*/*.sh)
	shellcheck scripts/gpu-check
	scripts/ptx.sh --check

.PHONY: wheel test-extras
wheel: tools ## Build the Python wheel in dist/
	rm -rf dist
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir dist .

test-extras: wheel ## Test the wheel with Stable-Baselines3 and Ray
	@scripts/test-extras.sh $(PYTEST_ARGS)

.PHONY: test-arm
test-arm: ## Run the engine's tests and Table 1 on an emulated Arm processor
	@scripts/test-arm.sh

.PHONY: fuzz
EACH ?= 300
fuzz: ## Fuzz each parser for EACH seconds; ONLY picks targets
	@scripts/fuzz.sh $(EACH) $(ONLY)

.PHONY: ptx gpu-kit
ptx: ## Compile the CUDA kernels, after a change to them
	@scripts/ptx.sh

gpu-kit: ## Build the binary and the data that scripts/gpu-check runs on a GPU
	@scripts/gpu-kit.sh

.PHONY: figures bench-ros
FIGURES = $(PYTHON) benches/figures.py $(if $(BINARY),--binary "$(BINARY)") $(ONLY)
figures: tools ## Regenerate the manual's figures; it needs SAFECOUNT_DATA, and ONLY picks sections
	@$(FIGURES)

bench: tools ## Only print those that need no ROS
	@$(FIGURES) --print --ros without

bench-ros: tools ## Only print those of the node
	@$(FIGURES) --print --ros only

.PHONY: check-install
check-install: ## Install the last commit in every way, and try it; ONLY picks steps
	@scripts/check-install.sh $(ONLY)

clean: ## Remove all that was built or installed in this folder
	rm -rf .cuda .extras .ros .venv dist target python/safecount/*.so
