# A thin front for CMake. `make` builds; every other target but install and clean first installs
# the Debian packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)
export TALLY_BUILD := $(abspath $(BUILD))
# Tests and benchmarks keep their translations out of the user's own cache.
export TALLY_CACHE := $(abspath $(BUILD))/cache
# Other people's recordings and tables, for the tests that compare with them. See docs/testing.md.
export TALLY_CORPUS ?= $(if $(wildcard ../shared/perf-data),$(abspath ../shared))

# With LOCK=flock, several runs of make can share a build folder: they take turns to build in it.
in_turn = $(if $(LOCK),mkdir -p $(BUILD) && $(LOCK) $(BUILD))
cmake = cmake -S . -G Ninja --log-level=WARNING $(CMAKE_FLAGS)
configure = $(in_turn) $(cmake) -B $(BUILD)
configure_in = $(cmake) -B $(BUILD)-$(1) -DCMAKE_BUILD_TYPE=None -DTALLY_TESTS=ON
build = $(in_turn) cmake --build $(BUILD) --target

.PHONY: all demo test test-papi test-cpython test-sanitized test-threads test-pmu test-interface \
	test-hosts test-benchmark-library test-vendors test-install fuzz fuzz-parsers fuzz-oracle bench lint install package clean

all:
	@scripts/need --check build
	@$(configure)
	@$(build) all

demo:
	@scripts/need --install build
	@echo "Building in $(BUILD)/. The first time, that takes a minute or two."
	@log=$$($(configure) 2>&1 && $(build) all 2>&1) || { echo "$$log"; exit 1; }
	@scripts/demo

test:
	@scripts/need --install build test
	@$(configure) -DTALLY_TESTS=ON
	@$(build) all tests
	ctest --test-dir $(BUILD) --output-on-failure --no-tests=error -j $$(nproc)
	$(PYTHON) -m pytest -q

test-sanitized:
	@$(MAKE) test BUILD=$(BUILD)-sanitized CMAKE_FLAGS="$(CMAKE_FLAGS) -DTALLY_SANITIZE=ON"

test-threads:
	@scripts/need --install build test
	@$(call configure_in,threads) -DTALLY_TSAN=ON -DCMAKE_C_FLAGS=-g1
	@cmake --build $(BUILD)-threads --target faults_test_threads faults_test_papi_threads
	ctest --test-dir $(BUILD)-threads -R '^faults/' --output-on-failure --no-tests=error -j $$(nproc)

# A short seeded run of each fuzzer. ONLY= chooses among the targets of tests/fuzz, and `oracle`.
fuzz: $(if $(filter oracle,$(ONLY)),fuzz-oracle,fuzz-parsers)
ifeq ($(ONLY)$(shell uname -m),x86_64)
fuzz: fuzz-oracle
endif

# The translator against single-stepping, on random programs.
ORACLE ?= --seed 100 --seconds 15
fuzz-oracle:
	@scripts/need --install build test
	@$(configure) -DTALLY_TESTS=ON
	@$(build) all oracle_step
	$(PYTHON) tests/oracle/check.py $(ORACLE)

# FUZZ=-max_total_time=600 makes a long run. FUZZ_LEVEL=1 optimises the build.
FUZZ ?= -seed=1 -runs=400
FUZZ_LEVEL ?= 0
fuzz-parsers:
	@scripts/need --install build test fuzz
	@$(call configure_in,fuzz) -DTALLY_FUZZ=ON -DTALLY_SANITIZE=ON -DCMAKE_C_COMPILER=clang \
		-DCMAKE_C_FLAGS="-O$(FUZZ_LEVEL) -gline-tables-only"
	@cmake --build $(BUILD)-fuzz --target fuzzers
	@printf '%s\n' $(or $(ONLY),$(basename $(notdir $(wildcard tests/fuzz/*.c)))) | \
		PYTHON=$(PYTHON) xargs -P $$(nproc) -I{} tests/fuzz/run.sh $(BUILD)-fuzz {} $(FUZZ)

test-pmu:
	@scripts/need --install build pmu
	@scripts/emulate test $(CMAKE_FLAGS)

# Google Benchmark, built from Debian's source, reads served events.
test-benchmark-library:
	@scripts/need --install build benchmark-library
	@$(configure)
	@$(build) all
	scripts/test_google_benchmark

# Repeatable counts, here and on emulated Intel and AMD machines.
test-hosts:
	@scripts/need --install build test hosts
	@$(configure) -DTALLY_TESTS=ON
	@$(build) all tests
	$(PYTHON) -m pytest -q tests/repeatable/emulated.py

# ONLY=--quick leaves out the longest tests; a pattern chooses by name.
test-papi:
	@scripts/need --install build papi
	@$(configure)
	@$(build) all
	$(PYTHON) scripts/papi_suite.py $(ONLY)

# The tables and the reader of pmu-events, against the vendors' files. See docs/testing.md.
test-vendors:
	@scripts/need --install build test vendors
	@$(configure) -DTALLY_TESTS=ON
	@$(build) all processors_tally
	$(PYTHON) -m pytest -q tests/processors/against_vendors.py

# It takes about half an hour. ONLY=MODULE... chooses among CPython's test modules.
test-cpython:
	@scripts/need --install build cpython
	@$(configure)
	@$(build) all
	$(PYTHON) scripts/cpython_suite.py $(ONLY)

# ONLY=FOLDER chooses among those of bench/.
bench:
	@scripts/need --install build bench pmu vendors
	@$(configure) -DTALLY_BENCH=ON
	@$(build) all benchmarks
	$(PYTHON) bench/run.py $(ONLY)

lint:
	@scripts/need --install build test bench lint
	@$(configure) -DTALLY_TESTS=ON -DTALLY_BENCH=ON
	scripts/lint

install: all
	@$(build) manual
	cmake --install $(BUILD) --prefix $(PREFIX)

# A .deb and a source archive, in $(BUILD).
package:
	@scripts/need --install build package
	@$(configure)
	@$(build) all manual
	@$(build) package package_source

test-interface: all
	@scripts/need --install interface
	$(PYTHON) scripts/interface.py check

test-install: package
	@scripts/need --install install
	tests/install/run.sh

clean:
	rm -rf $(BUILD) $(BUILD)-sanitized $(BUILD)-threads $(BUILD)-fuzz $(BUILD)-arm64
