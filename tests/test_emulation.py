"""Double precision on the INT8 units: when it is used, and that it loses nothing."""

import json

import level3
import pytest

import lapack
import machine

TYPES = {"dgemm": "float64", "zgemm": "complex128"}
SIZES = (130, 1100) if machine.REAL_GPU else (40, 300)
NO_SPECIAL_VALUES = {"CUBLAS_EMULATION_SPECIAL_VALUES_SUPPORT_MASK": 0}

# Natively, the first is slower in double precision than one core with the reference BLAS, and the
# second is faster. Both beat that core with the emulation.
WEAK, FAIR = (f"cc=86,fp64=64,int8=8,sms=1,mhz={mhz}" for mhz in (630, 2500))
WEAKER = WEAK.replace("fp64=64", "fp64=256")


def emulated(result, routine):
    result.assert_offloaded(routine)
    return ["int8" in call.extra for call in result.calls(routine, "gpu")]


def run_case(run, case, routine="dgemm", sizes=SIZES, **options):
    command = [*machine.script("split_cases.py"), case, TYPES[routine], *sizes]
    return run(command, **{f"route_{routine}": "gpu", "tensor_cores": "always"} | options)


@pytest.mark.parametrize("routine", TYPES)
def test_permutations_are_exact(run, routine):
    assert len(emulated(run_case(run, "permutation", routine), routine)) == 2


@pytest.mark.parametrize("routine", TYPES)
def test_integer_products_are_exact(run, routine):
    assert all(emulated(run_case(run, "integers", routine), routine))


@pytest.mark.parametrize("routine", TYPES)
@pytest.mark.parametrize("value", ["1.5", "nan", "inf"])
def test_nan_and_inf_are_kept_whatever_the_mask_says(run, routine, value):
    result = run_case(run, value, routine, (40, 300), **NO_SPECIAL_VALUES)
    assert emulated(result, routine) == [value == "1.5"]


@pytest.mark.parametrize("value", ["nan", "inf"])
def test_they_are_kept_where_the_environment_turns_the_emulation_on(run, value):
    variables = {"CUBLAS_EMULATE_DOUBLE_PRECISION": 1, "CUBLAS_EMULATION_STRATEGY": "eager"}
    result = run_case(run, value, tensor_cores="off", **variables, **NO_SPECIAL_VALUES)
    assert emulated(result, "dgemm") == [False]


@pytest.mark.parametrize("value", ["1e150", "1e-310"])
def test_extreme_values_keep_the_error_bound(run, value):
    run_case(run, value).assert_offloaded("dgemm")


@pytest.mark.parametrize(
    "options",
    [
        {"STANDIN_DEVICES": "cc=75"},
        {"STANDIN_DEVICES": "cc=103"},
        {"STANDIN_DRIVER": 12080},
        {"CUBLAS_EMULATE_DOUBLE_PRECISION": 0},
        {"CUBLAS_FIXEDPOINT_EMULATION_MANTISSA_BIT_COUNT": 20},
        {"gpu_memory": "100M"},
    ],
    ids=["old card", "tensor memory", "CUDA 12", "forbidden", "fixed bits", "no room"],
)
def test_where_it_cannot_be_had_the_product_is_native(run, options):
    result = level3.call(run, "dgemm LUNNN 40 40 300 1", tensor_cores="always", **options)
    assert emulated(result, "dgemm") == [False]


@pytest.mark.parametrize("problem", ["LUNNN 16 16 8000", "LUTNN 1100 300 8", "LUNTN 300 1100 8"])
def test_the_workspace_counts_against_gpu_memory(run, problem):
    """It gets half, and uncut these products would need more."""
    options = {"tensor_cores": "always", "gpu_memory": "450M", "gpu": "standin"}
    result = level3.call(run, f"dgemm {problem} 1", **options)
    assert emulated(result, "dgemm") == [True]
    assert 128 * level3.MIB < result.standin[0]["devices"][0]["peak_bytes"] <= 230 * level3.MIB


@pytest.mark.parametrize("mode", ["once", "sticky"])
@pytest.mark.parametrize("function", ["cublasSetMathMode", "cublasSetWorkspace", "cublasDgemm"])
def test_a_failure_is_survived(run, function, mode):
    failure = {"STANDIN_FAIL": 1, "STANDIN_FAIL_IN": function, "STANDIN_FAIL_MODE": mode}
    result = level3.call(run, "dgemm LUNNN 40 40 300 1", tensor_cores="always", **failure)
    assert (result.reasons(), len(result.warnings)) == ({"failed": 1}, 1)


def test_the_handle_is_set_up_once(run):
    failure = {"STANDIN_FAIL": 2, "STANDIN_FAIL_IN": "cublasSetMathMode"}
    result = level3.call(run, "dgemm LUNNN 40 40 300 1", 2, tensor_cores="always", **failure)
    assert emulated(result, "dgemm") == [True, True]


@pytest.mark.parametrize("letter", "dz")
def test_the_updates_inside_lapack_are_emulated(run, letter):
    families = ["cholesky", "triangular", "qr", "gels", "sygv"]
    cases = [f"{letter}:{family}:plain:40:{turn}" for family in families for turn in (0, 1, 2)]
    result = lapack.residuals(run, cases, tensor_cores="always", tile=16)
    trace = (run.home / "trace").read_text().splitlines()
    used = {line.split()[1] for line in trace if line.endswith(" int8")}
    assert result.warnings == []
    # Not lauum: cuBLAS falls back on a triangle's zeros.
    assert used >= set(lapack.typed(letter, ["potrs", "trtrs", "ormqr", "gels", "sygv"]))


def store_trial(run, percent):
    path = run.home / ".cache/liftblas/Stand-in-cublas130000.int8"
    path.parent.mkdir(parents=True)
    path.write_text(f"speed_percent = {percent}\naccurate = 1\nend\n")


PRODUCTS = """
import ctypes, sys
import numpy as np
ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
for value, column, cols in map(str.split, sys.argv[2:]):
    a, b, c = (np.ones((256, int(width)), order="F") for width in (256, cols, cols))
    b[0, int(column)] = float(value)
    m, n = (ctypes.byref(ctypes.c_int(size)) for size in c.shape)
    one = ctypes.byref(ctypes.c_double(1))
    ctypes.CDLL(None).dgemm_(b"N", b"N", m, n, m, one, a.ctypes, m, b.ctypes, m, one, c.ctypes, m)
    np.testing.assert_array_equal(c, np.broadcast_to(b.sum(0) + 1, c.shape))
"""


def multiply(run, products, device, percent=530, warnings=0, **options):
    """Products whose routes are left to liftblas, against the reference BLAS."""
    store_trial(run, percent)
    reference = machine.system_file("blas/libblas.so.3")
    command = [*machine.python(), "-c", PRODUCTS, reference, *products]
    result = run(command, STANDIN_DEVICES=device, cpu_blas=reference, warm="on", **options)
    assert len(result.warnings) == warnings, result.warnings
    return result


def routed(run, value, device, column=0, **options):
    result = multiply(run, [f"{value} {column} 2048"], device, **options)
    [call] = result.trace
    return (call.reason, call.extra), result.standin[0]["devices"][0]


@pytest.mark.parametrize(
    ("device", "setting", "expected"),
    [
        (WEAK, "on", ("faster", "int8")),
        (WEAK, "off", ("slower", "")),
        (FAIR, "off", ("faster", "")),
    ],
)
def test_a_card_with_slow_fp64_uses_it_unless_it_is_off(run, device, setting, expected):
    assert routed(run, "1.5", device, tensor_cores=setting)[0] == expected


def test_a_card_with_fast_fp64_never_touches_it(run):
    failure = {"STANDIN_FAIL": 1, "STANDIN_FAIL_IN": "cublasSetMathMode"}
    result = level3.call(run, "dgemm LUNNN 512 512 512 0", **failure)
    assert emulated(result, "dgemm") == [False]
    assert (result.standin[0]["failures"], list(run.home.iterdir())) == (0, [])


def test_after_a_fallback_the_cpu_gets_a_call_that_it_finishes_sooner(run):
    count = {"STANDIN_FAIL": 3, "STANDIN_FAIL_IN": "cublasDgemm"}  # the first is `warm`'s
    assert routed(run, "nan", WEAK, **count)[0] == ("range", "")


@pytest.mark.parametrize(("column", "reason"), [(127, "range"), (128, "failed")])
def test_the_first_128_columns_go_ahead_as_a_probe(run, column, reason):
    """The gemm after the first one fails, unless the NaN has ended the call by then."""
    count = {"STANDIN_FAIL": 3, "STANDIN_FAIL_IN": "cublasDgemm"}  # the first is `warm`'s
    result = multiply(run, [f"nan {column} 32768"], WEAK, warnings=reason == "failed", **count)
    assert [call.reason for call in result.trace] == [reason]


def test_a_shape_that_fell_back_rests_for_31_calls_and_others_do_not(run):
    products = ["nan 0 2048", "1.5 0 2304", *["1.5 0 2048"] * 32]
    reasons = [call.reason for call in multiply(run, products, WEAK, keep="off").trace]
    assert reasons == ["range", "faster", *["slower"] * 31, "faster"]


def test_a_plan_that_emulates_too_little_is_slower_and_not_short_of_memory(run):
    outcome, device = routed(run, "1.5", WEAKER, percent=9000, tile=128)
    assert (outcome, device["bytes_up"]) == (("slower", ""), 0)


def test_the_cpu_finishes_a_product_of_which_a_part_is_written(run):
    outcome, device = routed(run, "nan", WEAKER, column=1100, percent=9000, tile=512)
    assert outcome[0] == "range" and device["bytes_down"] > 256 * 256 * 8


def test_after_a_fallback_a_card_that_still_wins_goes_on(run):
    assert routed(run, "nan", FAIR)[0][0] == "faster"


def test_a_cublas_without_it_hands_the_call_back_before_any_copy(run):
    (run.cwd / "libcublas.so.13").symlink_to(machine.STANDIN / "libcublas.so.12")
    outcome, device = routed(run, "1.5", WEAK, LD_LIBRARY_PATH=run.cwd)
    assert (outcome, device["bytes_up"]) == (("slower", ""), 0)


@pytest.mark.real_gpu
@pytest.mark.parametrize(("letter", "depths"), [("d", (256, 4096)), ("z", (256, 2048))])
def test_error_is_no_larger_than_that_of_cublas(run, letter, depths):
    command = [*machine.python(module="cupy"), machine.HOST_SCRIPTS / "emulation_accuracy.py"]
    result = run([*command, letter, 1536, *depths], route="gpu", tensor_cores="always")
    cases = [json.loads(line) for line in result.stdout.splitlines()]
    for case, used in zip(cases, emulated(result, f"{letter}gemm"), strict=True):
        case["int8"] = used
        print(letter, *(f"{v:.1e}" if isinstance(v, float) else v for v in case.values()), sep="|")
    for case in cases:
        assert case["int8"] or case["family"] not in ("uniform", "normal", "cancelling"), case
        assert not case["int8"] or case["family"] != "graded across", case
        assert not case["int8"] or case["ours"] <= case["cublas"], case
