# The commands that people type. CMake does the building; docs/testing.md describes the rest.

-include local.mk

PG_CONFIG ?= pg_config
OPTIMIZE ?= -O2 -g
WERROR ?= OFF
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

PG_MAJOR = $(shell $(PG_CONFIG) --version | sed -E 's/[^0-9]*([0-9]+).*/\1/')
BUILD_DIR ?= build/pg$(PG_MAJOR)
CMAKE_FLAGS = -DPG_CONFIG='$(shell command -v $(PG_CONFIG))' -DOPTIMIZE='$(OPTIMIZE)' -DWERROR=$(WERROR)
CLUSTER = PG_CONFIG='$(PG_CONFIG)' BUILD_DIR='$(BUILD_DIR)' scripts/cluster
REGRESS = env PG_CONFIG='$(PG_CONFIG)' BUILD_DIR='$(BUILD_DIR)' ACCEPT='$(ACCEPT)' scripts/regress

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all configure install installcheck clean stage start stop env psql log regress isolation

all: configure
	@cmake --build $(BUILD_DIR) --parallel $(JOBS)

# Runs CMake only when its flags differ from the last run's.
configure:
	@if [ "$$(cat $(BUILD_DIR)/flags 2>/dev/null)" != "$(CMAKE_FLAGS)" ]; then \
	    [ -e $(BUILD_DIR) ] || ! command -v ninja >/dev/null || export CMAKE_GENERATOR=Ninja; \
	    cmake -S . -B $(BUILD_DIR) $(CMAKE_FLAGS) && echo "$(CMAKE_FLAGS)" >$(BUILD_DIR)/flags; \
	fi

install: all
	@DESTDIR='$(DESTDIR)' cmake --install $(BUILD_DIR)

installcheck:
	@$(REGRESS) sql $(TESTS)

clean:
	rm -rf build

stage: all
	@$(CLUSTER) stage

start: stage
	@$(CLUSTER) start

stop:
	@$(CLUSTER) destroy

env psql log:
	@$(CLUSTER) $@

regress: stage
	@$(CLUSTER) run $(REGRESS) sql $(TESTS)

isolation: stage
	@$(CLUSTER) run $(REGRESS) isolation $(TESTS)
