"""lange, the one routine that returns a value."""

import pytest

import lapack
import machine

SIZE = 1500 if machine.REAL_GPU else 90
SCRIPT = """
import sys
import numpy as np
from scipy.linalg import lapack

n, random = int(sys.argv[1]), np.random.default_rng(1)
for lange, unit in (lapack.dlange, 0), (lapack.zlange, 1j):
    for shape in (n, n), (n // 3, 2 * n), (n, 1), (2, 2):
        a = random.standard_normal(shape) + unit * random.standard_normal(shape)
        spoilt = a.copy()
        spoilt[-1, 0] = np.nan
        print(*(lange(which, a) for which in "1OiMF"))
        print(*(lange("1", other) for other in (spoilt, a * 1e200, a * 1e-200, a * 0, a[:0])))
"""


@pytest.mark.parametrize(
    "options",
    [{"route": "gpu"}, {"route": "gpu", "gpu_memory": "16K"}, {"log": "off", "report_file": "off"}],
    ids=["offloaded", "given back", "forwarded unseen"],
)
def test_the_value_is_the_cpus(run, options):
    command = [*machine.python(module="scipy"), "-c", SCRIPT, SIZE]
    result, plain = run(command, **lapack.THREADS, **options), run(command, via="plain")
    found, expected = ([float(word) for word in r.stdout.split()] for r in (result, plain))
    assert len(found) == 80
    assert found == pytest.approx(expected, rel=1e-14, abs=0, nan_ok=True)
    if options == {"route": "gpu"}:
        assert result.total("gpu_calls", "dlange") == result.total("gpu_calls", "zlange") == 12
    if "gpu_memory" in options:
        assert result.reasons("dlange")["no_memory"] > 0
