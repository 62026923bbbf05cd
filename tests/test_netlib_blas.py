"""netlib's Level 2 and 3 test programs, with every call that can go to the GPU sent there."""

import re

import pytest

import machine

# With tile = 8 these sizes give less than a block, and several blocks with a remainder. On a real
# GPU each tiny call has a fixed cost, so there are fewer.
SIZES = (0, 5, 18) if machine.REAL_GPU else (0, 1, 7, 18)
TILED = {"tile": 8}
FAST, SLOW, LONE = "sms=132", "sms=66,memory=1G", "sms=90,mhz=1400,peer=0"

MACHINES = [
    pytest.param(1, {}, id="planned"),
    pytest.param(1, {**TILED, "STANDIN_DEVICES": FAST}, id="standin1"),
    pytest.param(2, {**TILED, "STANDIN_DEVICES": f"{FAST};{SLOW}"}, id="standin2"),
    pytest.param(3, {**TILED, "STANDIN_DEVICES": f"{SLOW};{FAST};{LONE}"}, id="standin3"),
    pytest.param(1, {**TILED, "gpus": "0"}, id="gpu0", marks=pytest.mark.real_gpu),
    pytest.param(2, {**TILED, "gpus": "0,0"}, id="gpu00", marks=pytest.mark.real_gpu),
]


def with_sizes(text):
    text, count = re.subn(
        r".*NUMBER OF VALUES OF N\n.*", f"{len(SIZES)}\n{' '.join(map(str, SIZES))}", text
    )
    assert count == 1
    # LAPACK 3.12.1 added gemmtr, and OpenBLAS 0.3.29 by itself fails those tests.
    return re.sub(r"(?im)^(\w+gemmtr +)T", r"\1F", text)


def run_fortran(run, letter, level, options):
    tester = f"xblat{level}{letter}"
    text = with_sizes(machine.netlib_input(tester, f"{letter}blat{level}.in"))
    # Those of LAPACK 3.12.1 reject the routine names that OpenBLAS passes to xerbla.
    reference = machine.system_file("blas/libblas.so.3").parent
    result = run([machine.host(tester)], stdin=text, LD_LIBRARY_PATH=reference, **options)
    return result, (run.cwd / f"{letter}blat{level}.out").read_text()


def run_cblas(run, letter, level, options):
    tester = f"x{letter}cblat{level}"
    text = with_sizes(machine.netlib_input(tester, f"{letter}in{level}"))
    shim = machine.CLIENTS / "librowmajor.so"
    result = run([machine.host(tester)], stdin=text, LD_PRELOAD=shim, **options)
    return result, result.stdout


@pytest.mark.parametrize(("cards", "options"), MACHINES)
@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize(("tester", "layouts"), [(run_fortran, 1), (run_cblas, 2)], ids=["f", "c"])
def test_level3(run, tester, layouts, letter, cards, options):
    check_tester(run, tester, layouts, letter, cards, options)


@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize(("tester", "layouts"), [(run_fortran, 1), (run_cblas, 2)], ids=["f", "c"])
def test_level3_on_tensor_cores(run, tester, layouts, letter):
    # An emulated gemm is many launches, so it gets fewer and larger blocks.
    scheme, tile = ("bf16x6", 8) if letter in "sc" else ("int8", 64)
    result = check_tester(run, tester, layouts, letter, 1, {"tile": tile, "tensor_cores": "always"})
    served = {call.routine for call in result.calls(where="gpu") if scheme in call.extra}
    assert served == {call.routine for call in result.calls(where="gpu")}


@pytest.mark.parametrize("letter", "sdcz")
@pytest.mark.parametrize(("tester", "layouts"), [(run_fortran, 1), (run_cblas, 2)], ids=["f", "c"])
def test_level2(run, tester, layouts, letter):
    names = ["gemv", "hemv" if letter in "cz" else "symv", "trmv", "trsv"]
    result, output = tester(run, letter, 2, {f"route_{name}": "gpu" for name in names})
    check_verdicts(result, output, layouts, [letter + name for name in names])


def check_tester(run, tester, layouts, letter, cards, options):
    result, output = tester(run, letter, 3, {"route": "gpu", "timeout": 300, **options})
    names = ["gemm", "symm", "trmm", "trsm", "syrk", "syr2k"]
    routines = [letter + name for name in names + ["hemm", "herk", "her2k"] * (letter in "cz")]

    check_verdicts(result, output, layouts, routines)
    for routine in routines if cards > 1 else []:
        assert any(f"cards={cards}" in call.extra for call in result.calls(routine, "gpu"))
    return result


def check_verdicts(result, output, layouts, routines):
    # The testers exit with 0 whatever they find.
    assert not re.search("FAIL|SUSPECT|FATAL|ABANDON", output), output
    assert "END OF TESTS" in output
    for routine in routines:
        verdicts = re.findall(rf"{routine} +PASSED THE (.*)", output, re.IGNORECASE)
        assert sum("ERROR-EXITS" in verdict for verdict in verdicts) == 1, output
        assert sum("COMPUTATIONAL" in verdict for verdict in verdicts) == layouts, output

        on_cpu = result.calls(routine, "cpu")
        assert {call.reason for call in on_cpu} == {"invalid", "empty"}
        # Of the three alphas one is zero, and nothing else makes a call with sizes empty.
        zero_alpha = sum(c.reason == "empty" and all(c.sizes.values()) for c in on_cpu)
        if routine[1:] in ("trmv", "trsv"):  # these have no alpha
            assert zero_alpha == 0
        else:
            assert len(result.calls(routine, "gpu")) == 2 * zero_alpha
    result.assert_offloaded(*routines)
