"""Single precision on the tensor cores: when it is used, and that it loses nothing."""

import json

import level3
import pytest

import machine

TYPES = {"sgemm": "float32", "cgemm": "complex64"}
SIZES = (1500, 4100) if machine.REAL_GPU else (70, 300)


def used_split(result, routine):
    result.assert_offloaded(routine)
    return ["bf16x6" in call.extra for call in result.calls(routine, "gpu")]


def run_case(run, case, routine, sizes=SIZES, tensor_cores="always", **options):
    command = [*machine.script("split_cases.py"), case, TYPES[routine], *sizes]
    result = run(
        command, route_sgemm="gpu", route_cgemm="gpu", tensor_cores=tensor_cores, **options
    )
    return used_split(result, routine)


@pytest.mark.parametrize("routine", TYPES)
def test_permutations_are_exact(run, routine):
    assert not any(run_case(run, "permutation", routine))


@pytest.mark.parametrize("routine", TYPES)
@pytest.mark.parametrize("sizes", [SIZES, (70, 20)])
def test_integer_products_are_exact(run, routine, sizes):
    assert all(run_case(run, "integers", routine, sizes))


@pytest.mark.parametrize("routine", TYPES)
@pytest.mark.parametrize("value", ["1.5", "nan", "inf", "1e30", "1e-30", "1e-42"])
def test_extreme_values_take_the_plain_path(run, routine, value):
    assert run_case(run, value, routine) == [value == "1.5"]


@pytest.mark.parametrize("value", ["nan@end", "1e30@end"])
def test_an_extreme_value_that_arrives_late_is_caught(run, value):
    assert run_case(run, value, "sgemm", tile=None if machine.REAL_GPU else 64) == [True]


@pytest.mark.parametrize(("k", "expected"), [(32768, True), (32769, False), (262144, False)])
def test_very_long_sums_take_the_plain_path(run, k, expected):
    result = level3.call(run, f"sgemm LUNNN 16 16 {k} 0", tensor_cores="always")
    assert used_split(result, "sgemm") == [expected]


@pytest.mark.parametrize("setting", ["on", "off"])
def test_small_products_take_the_plain_path(run, setting):
    assert run_case(run, "1.5", "sgemm", (300, 300), setting) == [False]


@pytest.mark.parametrize(
    "controls",
    [{"STANDIN_DEVICES": "cc=75"}, {"STANDIN_FAIL": 1, "STANDIN_FAIL_IN": "cuModuleLoadData"}],
    ids=["no BF16", "the driver refuses the kernel"],
)
def test_a_card_that_cannot_split_takes_the_plain_path(run, controls):
    result = level3.call(run, "sgemm LUNNN 70 70 300 0", tensor_cores="always", **controls)
    assert used_split(result, "sgemm") == [False]


@pytest.mark.real_gpu
@pytest.mark.parametrize(("setting", "expected"), [("on", True), ("off", False)])
def test_large_products_use_it_unless_it_is_off(run, setting, expected):
    code = "import numpy as np; a = np.ones((8192, 8192), 'f'); assert (a @ a == 8192).all()"
    result = run([*machine.python(), "-c", code], route="gpu", tensor_cores=setting)
    assert used_split(result, "sgemm") == [expected]


@pytest.mark.real_gpu
@pytest.mark.parametrize(
    ("letter", "rows", "depths"),
    [("s", 4096, (4096, 5000, 32768)), ("c", 2560, (2048, 4096, 32768))],
)
def test_error_is_no_larger_than_that_of_cublas(run, letter, rows, depths):
    command = [*machine.python(module="cupy"), machine.HOST_SCRIPTS / "split_accuracy.py"]
    result = run([*command, letter, rows, *depths], route="gpu", tensor_cores="always")
    cases = [json.loads(line) for line in result.stdout.splitlines()]
    print(result.stdout)
    for case, split in zip(cases, used_split(result, f"{letter}gemm"), strict=True):
        if case["family"] not in ("wider", "graded up", "graded down"):  # near the limits
            assert split == (case["family"] != "mostly zero"), case
        assert not split or case["ours"] <= case["cublas"], case
