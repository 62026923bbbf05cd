"""Fixtures. harness.py says how to use `run`, and machine.py finds the hosts.

LIFTBLAS_BUILD        the build folder (build/)
LIFTBLAS_TEST_GPU     real or standin (real if there is a GPU)
LIFTBLAS_TEST_NETLIB  the folder of the netlib testers' input files (beside the testers)
CI=true               a missing host fails a test instead of skipping it
"""

import pytest

pytest.register_assert_rewrite("harness")

import machine  # noqa: E402
from harness import Runner  # noqa: E402


@pytest.fixture
def run(tmp_path):
    return Runner(tmp_path)


def pytest_report_header():
    return f"liftblas: {machine.BUILD}, GPU: {machine.GPU}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("real_gpu") and not machine.REAL_GPU:
        pytest.skip("needs a real GPU")
