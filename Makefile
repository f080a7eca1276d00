# The commands that people type. CMake does the building; docs/internals/testing.md describes the rest.

-include local.mk

ifdef PG
PG_CONFIG := $(or $(shell scripts/conda-postgres $(PG)),$(error PostgreSQL $(PG) is not available))
endif
PG_CONFIG ?= pg_config
OPTIMIZE ?= -O2 -g
WERROR ?= OFF
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
PYTHON ?= /usr/bin/python3
OLD_PG ?= 15
CHECKS ?= format layers tidy symbols destructors shell flake8 mypy

PG_MAJOR = $(shell $(PG_CONFIG) --version | sed -E 's/[^0-9]*([0-9]+).*/\1/')
BUILD_DIR ?= build/pg$(PG_MAJOR)
CMAKE_FLAGS = -DPG_CONFIG='$(shell command -v $(PG_CONFIG))' -DOPTIMIZE='$(OPTIMIZE)' -DWERROR=$(WERROR)
WITH_SERVER = env PG_CONFIG='$(PG_CONFIG)' BUILD_DIR='$(BUILD_DIR)'
CLUSTER = $(WITH_SERVER) scripts/cluster
REGRESS = $(WITH_SERVER) ACCEPT='$(ACCEPT)' scripts/regress
RUN_MODULE = $(WITH_SERVER) PYTHONPATH=test/tools $(PYTHON) -m
# Many tests mostly wait for a background worker, so several share the cores.
PARALLEL = --numprocesses 4 --dist loadfile
# Those that generate their input, load many rows, or start servers of their own.
SLOW_TESTS = $(patsubst %,test/%.py,ddl_hooks/test_dump ddl_hooks/test_restoring \
    ddl_hooks/test_upgrade docs/test_managed docs/test_manual engine/test_generated_queries \
    engine/test_join_costs engine/test_reserves engine/test_rows_read parser/test_fuzzing \
    parser/test_protocols parser/test_stock_sql planner/test_large_queries planner/test_limits \
    scheduler/test_epochs scheduler/test_processes scheduler/test_transfers sinks/test_external \
    sinks/test_frozen_replication streams/test_model tools/test_soak trust/test_identity)
NEEDS = need-build need-python need-extensions need-lint need-interop need-deb need-packagecheck \
    need-assertions need-arm
SANITIZED_TESTS = $(patsubst %,test/engine/test_%.py,shapes cases tpch) \
    test/capture/test_writes.py test/evolution/test_source_changes.py

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all configure install installcheck clean dist deb
.PHONY: $(NEEDS) interop dbt-test packagecheck
.PHONY: stage start stop env psql log test slow-test regress isolation pytest fuzz fuzz-syntax fuzz-queries fuzz-frames lint demo bench
.PHONY: sanitize assertions arm-test soak soak-model update-test upgrade-test

all: configure
	@cmake --build $(BUILD_DIR) --parallel $(JOBS)

# Runs CMake only when its flags differ from the last run's.
configure:
	@if [ "$$(cat $(BUILD_DIR)/flags 2>/dev/null)" != "$(CMAKE_FLAGS)" ]; then \
	    [ -e $(BUILD_DIR) ] || ! command -v ninja >/dev/null || export CMAKE_GENERATOR=Ninja; \
	    cmake -S . -B $(BUILD_DIR) $(CMAKE_FLAGS) && echo "$(CMAKE_FLAGS)" >$(BUILD_DIR)/flags; \
	fi

# After `sudo make install` the manifest would be root's, and `make test` could not replace it.
install: all
	@DESTDIR='$(DESTDIR)' cmake --install $(BUILD_DIR) && rm -f $(BUILD_DIR)/install_manifest.txt

installcheck:
	@$(REGRESS) sql $(TESTS)

deb: need-build need-deb all
	@$(WITH_SERVER) scripts/package deb

dist:
	@scripts/package dist

clean:
	rm -rf build

$(NEEDS):
	@PG_CONFIG='$(PG_CONFIG)' PYTHON='$(PYTHON)' scripts/require $(@:need-%=%)

stage: need-build all
	@cmake --build $(BUILD_DIR) --target dynamic_table_probe
	@$(CLUSTER) stage

start: stage
	@$(CLUSTER) start

stop:
	@$(CLUSTER) destroy

env psql log:
	@$(CLUSTER) $@

test: need-python need-extensions stage
	@$(MAKE) --keep-going regress isolation pytest \
	    PYTEST_FLAGS='$(PARALLEL) $(SLOW_TESTS:%=--ignore=%)'

slow-test: need-extensions
	@$(MAKE) pytest PYTEST_FLAGS='$(PARALLEL)' ARGS='$(SLOW_TESTS)'

regress: stage
	@$(CLUSTER) run $(REGRESS) sql $(TESTS)

isolation: stage
	@$(CLUSTER) run $(REGRESS) isolation $(TESTS)

pytest: need-python stage
	@$(RUN_MODULE) pytest $(PYTEST_FLAGS) $(ARGS)

interop: need-python need-interop stage
	@$(RUN_MODULE) pytest test/interop $(ARGS)

# Needs dbt, with dbt-postgres, on PATH. ACCEPT=1 records the SQL that it sends, for `make test`.
dbt-test: need-python stage
	@ACCEPT='$(ACCEPT)' $(RUN_MODULE) pytest test/dbt/real_dbt.py $(ARGS)

packagecheck: need-python need-packagecheck deb dist
	@$(RUN_MODULE) pytest test/packages $(ARGS)

fuzz: fuzz-syntax fuzz-queries fuzz-frames

fuzz-syntax: need-python stage
	@$(RUN_MODULE) syntax_fuzzer $(ARGS)

fuzz-queries: need-python stage
	@$(RUN_MODULE) generator $(ARGS)

fuzz-frames: need-python stage
	@$(RUN_MODULE) generator.frames $(ARGS)

# Any finding aborts the process, which the tests notice. The server frees little at exit.
sanitize: export SANITIZE = 1
sanitize: export ASAN_OPTIONS = detect_leaks=0:abort_on_error=1
sanitize: export UBSAN_OPTIONS = halt_on_error=1:abort_on_error=1:print_stacktrace=1
sanitize:
	@$(MAKE) --keep-going regress isolation pytest BUILD_DIR=$(BUILD_DIR)-sanitize \
	    OPTIMIZE='-O0 -g1 -fsanitize=address,undefined' ARGS='$(or $(ARGS),$(SANITIZED_TESTS))'

assertions: need-assertions
	@config=$$(scripts/assert-postgres) && \
	    $(MAKE) --keep-going test $(if $(ARGS),,slow-test) PG_CONFIG=$$config BUILD_DIR=build/assertions

# Cross-compiles for aarch64, and runs Debian's server for it in an emulator.
arm-test: need-arm
	@config=$$(scripts/arm-postgres) && CXX=aarch64-linux-gnu-g++ \
	    $(MAKE) --keep-going regress isolation PG_CONFIG=$$config BUILD_DIR=build/arm64

soak: need-python stage $(if $(filter --only-races,$(ARGS)),,soak-model)
	@$(RUN_MODULE) soak $(ARGS)

soak-model: need-python stage
	@$(RUN_MODULE) model $(ARGS)

# Builds each release from git, and updates its databases to this build.
update-test: need-python stage
	@$(RUN_MODULE) pytest test/releases $(ARGS)

# Runs pg_upgrade between two of conda-forge's servers. The default server's build is left alone.
upgrade-test:
	@$(MAKE) stage PG=$(OLD_PG) BUILD_DIR=build/pg$(OLD_PG)$(if $(filter $(PG_MAJOR),$(OLD_PG)),-old)
	@OLD_PG_CONFIG=$$(scripts/conda-postgres $(OLD_PG)) \
	    $(MAKE) pytest PG=$(or $(PG),18) ARGS=test/ddl_hooks/test_upgrade.py

lint: need-build need-python need-lint all
	@$(WITH_SERVER) PYTHON='$(PYTHON)' scripts/lint $(CHECKS)

demo: stage
	@$(CLUSTER) run psql --no-psqlrc --set report=build/report.html --file scripts/demo.sql

bench: need-python stage
	@$(RUN_MODULE) bench $(ARGS)
