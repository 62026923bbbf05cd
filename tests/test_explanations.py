"""What the manual warns of is so."""

import machine

MANUAL = (machine.ROOT / "docs/troubleshooting.md").read_text()


def test_r_names_liftblas_as_its_blas(run):
    result = run([*machine.rscript(), "-e", "cat(sessionInfo()$BLAS)"])
    assert result.stdout == str(machine.LIBRARY)
    assert "`sessionInfo()` names `libliftblas.so` as the BLAS" in MANUAL


def test_an_overflow_on_the_card_raises_nothing_in_numpy(run):
    script = """if True:
        import numpy as np
        np.seterr(all="raise")
        try:
            print(np.isinf(np.full((20, 20), 1e200) @ np.full((20, 20), 1e200)).all())
        except FloatingPointError:
            print("raised")"""
    said = [run([*machine.python(), "-c", script], route=side).stdout for side in ("cpu", "gpu")]
    assert said == ["raised\n", "True\n"]
    assert '`np.seterr(all="raise")` raises nothing' in MANUAL
