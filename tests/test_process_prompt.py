"""Octave, R and Python at their prompts: Ctrl-C in a product, and idling after one."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

import machine
from harness import parse_log, read_json_lines
from terminal import PROMPT, at_prompt


@dataclass
class Host:
    command: object
    setup: str  # makes A and B, of ones
    product: str
    forever: str
    check: str  # prints the least and the greatest entry of C


HOSTS = {
    "octave": Host(
        machine.octave,
        "A = ones({n}, 64); B = ones(64, {n});",
        "C = A * B;",
        "while true, C = A * B; end",
        'printf("%d %d\\n", min(C(:)), max(C(:)))',
    ),
    "r": Host(
        lambda: [machine.host("R"), "--vanilla", "--quiet"],
        "A <- matrix(1, {n}, 64); B <- matrix(1, 64, {n})",
        "C <- A %*% B",
        "repeat C <- A %*% B",
        "range(C)",
    ),
    "python": Host(
        lambda: [*machine.python(), "-q"],
        "import numpy; A = numpy.ones(({n}, 64)); B = numpy.ones((64, {n}))",
        "C = A @ B",
        "while True: C = A @ B\n",
        "print(int(C.min()), int(C.max()))",
    ),
}


def multiply_on_gpu(terminal, host):
    trace, warnings, _ = parse_log(terminal.enter(host.product))
    assert ([call.where for call in trace], warnings) == (["gpu"], [])
    assert "64 64\n" in terminal.enter(host.check)


@pytest.mark.parametrize("name", HOSTS)
def test_ctrl_c_during_a_product(run, name):
    host = HOSTS[name]
    with at_prompt(run, host.command(), route="gpu") as terminal:
        terminal.enter(host.setup.format(n=1500))
        for delay in (0.003, 0.02):
            terminal.type(host.forever + "\n")
            terminal.expect(" gpu route ")
            time.sleep(delay)
            terminal.type("\x03")
            terminal.expect(PROMPT)
            terminal.enter("C = 0;")
            multiply_on_gpu(terminal, host)
        assert terminal.leave() == 0


def helper_activity(pid):
    """For each thread but the first, its clock ticks on a CPU and its context switches."""
    tasks = [task for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid)]
    return {
        task.name: (
            (task / "stat").read_text().rpartition(")")[2].split()[11:13],
            re.findall(r"ctxt_switches:\s+(\d+)", (task / "status").read_text()),
        )
        for task in tasks
    }


@pytest.mark.parametrize("name", ["octave", "r"])
def test_an_idle_host_sleeps_and_gives_gpu_memory_back(run, name):
    host = HOSTS[name]
    options = {"route": "gpu", "gpu": "standin", "OPENBLAS_NUM_THREADS": 1}
    with at_prompt(run, host.command(), **options) as terminal:
        terminal.enter(host.setup.format(n=4000))
        multiply_on_gpu(terminal, host)
        time.sleep(5)
        before = helper_activity(terminal.process.pid)
        time.sleep(1)
        assert helper_activity(terminal.process.pid) == before
        terminal.enter(host.setup.format(n=100))
        multiply_on_gpu(terminal, host)
        assert terminal.leave() == 0

    (device,) = read_json_lines(run.stats_file)[0]["devices"]
    assert device["held_bytes"] < device["peak_bytes"] / 4
