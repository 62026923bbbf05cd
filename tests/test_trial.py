"""A scheme is chosen by a trial on the card, once, and the same in every run.

The stand-in's events read a clock that follows the rates in its description.
"""

import re

import level3
import pytest

import machine

# So slow that small products are bound by arithmetic.
SLOW = "sms=1,mhz=10"
SINGLE, DOUBLE = "sgemm LUNNN 128 128 4096 0", "dgemm LUNNN 128 1024 256 0"


def schemes(run, problem, device, times=1, **options):
    result = level3.call(run, problem, times, STANDIN_DEVICES=f"{SLOW},{device}", **options)
    level3.assert_all_offloaded(result)
    return [call.extra for call in result.trace], result.standin[0]["devices"][0]["kernels"]


def stored(run):
    return {path.name: path.read_text() for path in run.home.glob(".cache/liftblas/*")}


@level3.once_is_enough
@pytest.mark.parametrize(
    ("device", "scheme", "percent", "accurate"),
    [
        ("cc=90,bf16=15", "bf16x6", 250, 1),
        ("cc=90,bf16=3", "", 50, 1),
        ("cc=80,bf16=18", "bf16x6", 300, 1),
        ("cc=80,bf16=18,adder=18", "", 300, 0),
    ],
    ids=["H100", "H20", "A100", "poor adder"],
)
def test_the_split_is_chosen_by_rate_and_accuracy(run, device, scheme, percent, accurate):
    assert schemes(run, SINGLE, device)[0] == [scheme]
    text = f"speed_percent = {percent}\naccurate = {accurate}\nend\n"
    assert stored(run) == {"Stand-in-cublas130000.bf16x6": text}


@level3.once_is_enough
@pytest.mark.parametrize(("int8", "scheme"), [(8, "int8"), (1, "")])
def test_the_emulation_is_chosen_by_rate(run, int8, scheme):
    assert schemes(run, DOUBLE, f"fp64=64,int8={int8}")[0] == [scheme]
    text = f"speed_percent = {64 * int8}\naccurate = 1\nend\n"
    assert stored(run) == {"Stand-in-cublas130000.int8": text}


def test_later_runs_take_the_stored_result(run):
    used, first = schemes(run, SINGLE, "bf16=15")
    again, later = schemes(run, SINGLE, "bf16=1")
    assert used == again == ["bf16x6"]
    assert later < first


@level3.once_is_enough
def test_a_damaged_result_is_measured_again(run):
    path = run.home / ".cache/liftblas/Stand-in-cublas130000.bf16x6"
    path.parent.mkdir(parents=True)
    path.write_text("speed_percent = 250\naccurate = 1\n")
    assert schemes(run, SINGLE, "bf16=3")[0] == [""]
    assert path.read_text().startswith("speed_percent = 50\n")


@level3.once_is_enough
@pytest.mark.parametrize(("device", "scheme"), [("bf16=15", "bf16x6"), ("bf16=3", "")])
def test_without_a_place_for_it_the_trial_still_decides(run, device, scheme):
    assert schemes(run, SINGLE, device, XDG_CACHE_HOME="/dev/null/cache")[0] == [scheme]


@pytest.mark.parametrize(("adder", "scheme"), [(24, "bf16x6"), (18, "")])
def test_beside_another_job_only_the_self_test_counts(run, adder, scheme):
    (run.cwd / "neighbour").touch()
    assert schemes(run, SINGLE, f"adder={adder}", STANDIN_NEIGHBOUR="computes")[0] == [scheme]
    assert stored(run) == {}


@level3.once_is_enough
def test_nor_is_a_time_stored_where_the_environment_emulates_the_native_product(run):
    variables = {"CUBLAS_EMULATE_DOUBLE_PRECISION": 1, "CUBLAS_EMULATION_STRATEGY": "eager"}
    assert schemes(run, DOUBLE, "fp64=64,int8=8", **variables)[0] == ["int8"]
    assert stored(run) == {}


@pytest.mark.parametrize("function", ["cublasGemmEx", "cuEventElapsedTime"])
def test_a_trial_that_fails_is_not_repeated(run, function):
    failure = {"STANDIN_FAIL": 1, "STANDIN_FAIL_IN": function, "STANDIN_DEVICES": SLOW}
    result = level3.call(run, SINGLE, 2, **failure)
    assert [(call.reason, call.extra) for call in result.trace] == [("failed", ""), ("route", "")]
    assert (len(result.warnings), stored(run)) == (1, {})


@pytest.mark.real_gpu
def test_a_card_with_fast_fp64_keeps_native_doubles_and_splits_singles(run):
    if not re.search(r"\b[AH][12]00\b", run(["doctor"], via="launcher", check=False).stdout):
        pytest.skip("the rates of this card are not known")
    code = "import numpy as np\nfor t in 'dff': a = np.ones((8192, 8192), t); assert (a @ a).all()"
    result = run([*machine.python(), "-c", code], route="gpu")
    result.assert_offloaded("dgemm", "sgemm")
    print(stored(run), [call.ms for call in result.trace])
    assert [call.extra for call in result.trace] == ["", "bf16x6", "bf16x6"]
    assert len(stored(run)) == 1
