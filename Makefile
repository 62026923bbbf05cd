# The front door. CMakeLists.txt defines the build; run scripts/setup once before it.
BUILD ?= build
JOBS ?= $(shell nproc)
PYTHON := $(firstword $(wildcard .deps/venv/bin/python) python3)
MAKEFLAGS += --no-print-directory

.PHONY: all test sanitize lint format demo bench clean

all:
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)

test: all
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error

# Tests that need Octave, R, Python or netlib's programs skip themselves in these builds.
sanitize:
	$(MAKE) test BUILD=build-asan CMAKE_FLAGS=-DLIFTBLAS_SANITIZE=address,undefined
	$(MAKE) test BUILD=build-tsan CMAKE_FLAGS=-DLIFTBLAS_SANITIZE=thread

lint: all
	scripts/lint $(BUILD)

format:
	scripts/lint --fix

demo: all
	scripts/demo $(BUILD)

bench: all
	LIFTBLAS_BUILD=$(BUILD) $(PYTHON) bench/run.py $(ARGS)

clean:
	rm -rf build build-asan build-tsan
