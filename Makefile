# Each target installs what it lacks: Debian or Ubuntu packages, and Python packages into .venv.

PYTHON ?= python3
WERROR ?= OFF
# The instruction sets to build. The daily targets need only the one that will run.
TARGETS ?= $(or $(AXISFOLD_TARGET),best)
JOBS ?= $(shell nproc)
VENV := $(CURDIR)/.venv
BIN := $(VENV)/bin

export CMAKE_BUILD_PARALLEL_LEVEL ?= $(JOBS)
export PYTHONPATH := $(CURDIR)/build/dev/python

BUILD_PACKAGES := g++ cmake ninja-build libhwy-dev libgtest-dev libbenchmark-dev libeigen3-dev \
                  python3-venv python3-dev
TEST_PACKAGES := clang-19 clang-format-19 clang-tidy-19 libomp-19-dev libblas-test \
                 libc++-19-dev libc++abi-19-dev libclang-rt-19-dev
TEST_ALL_PACKAGES := g++-aarch64-linux-gnu qemu-user llvm-19 pkg-config wine wine64
SOURCES = $(shell find include src python tests bench examples -name '*.[ch]' -o -name '*.[ch]pp')

.PHONY: demo test test-all bench accuracy estimate docs build lint format clean \
        system configure module test-cpp test-python test-targets test-sanitize test-races test-hosts
.NOTPARALLEL:

demo: module
	$(BIN)/python examples/python/demo.py $(if $(FILE),"$(FILE)")

test: build test-cpp lint docs test-python

test-all: test test-targets test-sanitize test-races test-hosts $(VENV)/.package
	@tools/install-packages.sh $(TEST_ALL_PACKAGES)
	ctest --test-dir build/dev --output-on-failure -j $(JOBS) -L slow
	$(BIN)/pytest -q -m slow
	tools/test-toolchain.sh clang
	tools/test-toolchain.sh highway-1.4
	tools/test-toolchain.sh aarch64
	tools/test-toolchain.sh macos
	tools/test-toolchain.sh windows
	tools/test-toolchain.sh free-threaded
	tools/test-toolchain.sh torch-2.10
	tests/packages/test-workflow.sh
	tests/packages/test-packages.sh

bench: TARGETS = all
bench: module $(VENV)/.bench
	cmake --build --preset dev --target axisfold_blas axisfold_floor axisfold_small_calls loops_bench
	@# Left set, these two would keep the peers' BLAS from tuning itself to this CPU.
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python bench/main.py $(ARGS)
	$(if $(ARGS),,$(BIN)/python bench/torch_bench.py)

accuracy: module $(VENV)/.bench
	PYTHONPATH=$(PYTHONPATH):tests/python $(BIN)/python bench/accuracy.py

estimate: configure
	cmake --build --preset dev --target axisfold_estimate
	build/dev/src/card/estimate/axisfold_estimate

docs: $(VENV)/.docs
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build

build: configure
	@tools/install-packages.sh $(TEST_PACKAGES)
	cmake --build --preset dev

test-cpp: build
	ctest --preset dev -j $(JOBS)

test-targets:
	$(MAKE) build $(VENV)/.test TARGETS=all
	ctest --preset dev -j $(JOBS) -L each_target --no-tests=ignore
	tools/test-python.sh $(JOBS) --other-targets

test-sanitize: system
	@tools/install-packages.sh $(TEST_PACKAGES)
	cmake --preset sanitize -DAXISFOLD_WERROR=OFF
	cmake --build --preset sanitize
	ctest --preset sanitize -j $(JOBS)
	cmake --preset races -DAXISFOLD_WERROR=OFF
	cmake --build --preset races --target pool_test
	build/races/tests/pool_test

# The whole engine under ThreadSanitizer. It cannot follow libgomp's workers or those of a forked
# child, so the filter leaves out the tests that have them.
test-races: system
	cmake --preset races -DAXISFOLD_WERROR=OFF
	cmake --build --preset races --target api_test
	build/races/tests/api_test --gtest_filter='Context.*:*ManyThreads*'

# NumPy's, pandas' and xarray's own tests under accelerate(), and ours on their oldest releases.
test-hosts: module $(VENV)/.bench
	$(BIN)/python tools/host-tests numpy
	$(BIN)/python tools/host-tests pandas
	$(BIN)/python tools/host-tests xarray
	AXISFOLD_TEST_CASES=3000 $(BIN)/pytest -q tests/python/test_xarray_random.py
	tools/test-toolchain.sh oldest-hosts

test-python: module $(VENV)/.test
	cmake --build --preset dev --target axisfold_card
	tools/test-python.sh $(JOBS)

lint: configure $(VENV)/.test $(VENV)/.docs
	@tools/install-packages.sh $(TEST_PACKAGES)
	@clang-format-19 --dry-run --Werror $(SOURCES)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python tools/tidy.py build/dev

format: $(VENV)/.test
	@tools/install-packages.sh clang-format-19
	@clang-format-19 -i $(SOURCES)
	$(BIN)/ruff format

clean:
	rm -rf build dist

module: configure
	cmake --build --preset dev --target _core

configure: $(VENV)/.build
	cmake --preset dev -DAXISFOLD_WERROR=$(WERROR) -DAXISFOLD_PYTHON=ON -DAXISFOLD_BENCH=ON \
	  -DAXISFOLD_TARGETS=$(TARGETS) -DPython_EXECUTABLE=$(BIN)/python

system:
	@tools/install-packages.sh $(BUILD_PACKAGES)

$(BIN)/python: | system
	@echo "Creating the virtual environment .venv"
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q 'pip>=25.1'
	echo $(PYTHONPATH) > "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/axisfold.pth"

$(VENV)/.%: pyproject.toml | $(BIN)/python
	@echo "Installing the '$*' group of pyproject.toml into .venv"
	$(BIN)/pip install -q --no-compile --group $*
	@touch $@
