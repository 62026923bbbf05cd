# The front door. CMakeLists.txt defines the build; run scripts/setup once before it.
BUILD ?= build
JOBS ?= $(shell nproc)
PYTHON := $(firstword $(wildcard .deps/venv/bin/python) python3)
PACKAGES ?= $(BUILD)/packages
export PREFIX ?= /usr/local
MAKEFLAGS += --no-print-directory

.PHONY: all test sanitize lint format demo bench install uninstall package wheel test-packages clean

all:
	cmake -S . -B $(BUILD) $(CMAKE_FLAGS)
	cmake --build $(BUILD) --parallel $(JOBS)

test: all
	ctest --test-dir $(BUILD) --parallel $(JOBS) --output-on-failure --no-tests=error $(CTEST_FLAGS)

# Tests that need Octave, R, Python or netlib's programs skip themselves in these builds.
# ThreadSanitizer is slow, so it leaves out the longer tests that add no new use of threads.
sanitize:
	$(MAKE) test BUILD=build-asan CMAKE_FLAGS=-DLIFTBLAS_SANITIZE=address,undefined
	$(MAKE) test BUILD=build-tsan CMAKE_FLAGS=-DLIFTBLAS_SANITIZE=thread \
		CTEST_FLAGS="-E '_(plan|tune|doctor|mpi|no_gain|level2|verify|lapack(_faults|_checks|\$$\$$))'"

lint: all
	scripts/lint $(BUILD)

format:
	scripts/lint --fix

demo: all
	scripts/demo $(BUILD)

bench: all
	LIFTBLAS_BUILD=$(BUILD) $(PYTHON) bench/run.py $(ARGS)
	$(if $(ARGS),,LIFTBLAS_BUILD=$(BUILD) $(PYTHON) bench/programs.py)

check_prefix = $(if $(filter /%,$(firstword $(PREFIX))),,$(error PREFIX must be an absolute path))

install: all
	$(check_prefix)
	cmake --install $(BUILD) --prefix "$$PREFIX"

uninstall:
	$(check_prefix)
	packaging/uninstall "$$DESTDIR$$PREFIX"

package: all
	cpack --config $(BUILD)/CPackConfig.cmake -B $(abspath $(PACKAGES))

# auditwheel refuses a wheel that is not true to the tag. That rules out the complete library, which
# needs the system's OpenBLAS.
wheel:
	rm -rf $(BUILD)/wheel
	$(PYTHON) -m pip wheel --no-deps --wheel-dir $(BUILD)/wheel \
		--config-settings 'wheel.exclude=libliftblas_full.so;liftblas.pc' .
	$(PYTHON) -m auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --patcher none \
		--wheel-dir $(PACKAGES) $(BUILD)/wheel/*.whl

# These build the last commit afresh, and use the network.
test-packages: all
	LIFTBLAS_BUILD=$(BUILD) LIFTBLAS_TEST_NETWORK=1 $(PYTHON) -m pytest tests/test_install_fresh.py

clean:
	rm -rf build build-asan build-tsan
