"""The build works in a child whose glibc is older than this machine's, as in a container."""

import pytest
from test_binding import BINDINGS, SIZES, load

import oldest


@pytest.mark.parametrize("name", BINDINGS)
def test_each_caller_reaches_its_own_library(run, name):
    steps, providers = BINDINGS[name]
    command = [oldest.loader(), *load(steps)]
    forwarded = run(command, observe=False, LD_LIBRARY_PATH=oldest.SEARCH_PATH)
    assert forwarded.stdout.split() == providers.split()
    offloaded = run(command, route="gpu", gpu="standin", LD_LIBRARY_PATH=oldest.SEARCH_PATH)
    assert [c.sizes for c in offloaded.calls("dgemm", "gpu")] == [SIZES] * len(providers.split())
