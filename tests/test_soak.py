"""Many threads in several processes, on a card whose memory another program keeps taking.

LIFTBLAS_TEST_SOAK_SECONDS sets the length (4). Memory is compared after each half.
"""

import contextlib
import ctypes
import os
import random
import subprocess
import threading

import machine
from harness import read_json_lines

SECONDS = float(os.environ.get("LIFTBLAS_TEST_SOAK_SECONDS", "4"))
PROCESSES, LARGEST = (4, 1600) if machine.REAL_GPU else (2, 120)
MIB = 1 << 20


class Card:
    """This process's own use of the real GPU."""

    def __init__(self):
        self.cuda, self.context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
        assert self.cuda.cuInit(0) == 0
        assert self.cuda.cuDevicePrimaryCtxRetain(ctypes.byref(self.context), 0) == 0

    def free_bytes(self):
        free, total = ctypes.c_size_t(), ctypes.c_size_t()
        assert self.cuda.cuCtxSetCurrent(self.context) == 0
        assert self.cuda.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total)) == 0
        return free.value

    def hog(self, stop):
        draw = random.Random(1)
        while not stop.wait(draw.uniform(0.1, 1)):
            memory = ctypes.c_uint64()
            size = ctypes.c_size_t(self.free_bytes() - draw.choice([8, 32, 200]) * MIB)
            if self.cuda.cuMemAlloc_v2(ctypes.byref(memory), size) == 0:
                stop.wait(draw.uniform(0.1, 5))  # sometimes until idle buffers have gone back
                assert self.cuda.cuMemFree_v2(memory) == 0

    @contextlib.contextmanager
    def contested(self):
        stop = threading.Event()
        thread = threading.Thread(target=self.hog, args=(stop,))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()


def play_round(workers, seconds):
    """Returns the checked calls, and each process's resident bytes."""
    for worker in workers:
        print(seconds, file=worker.stdin, flush=True)
    lines = [worker.stdout.readline().split() for worker in workers]
    assert all(lines), "a process ended early"
    return sum(int(line[0]) for line in lines), [int(line[1]) for line in lines]


def test_results_are_right_and_memory_stays_flat(run):
    card = Card() if machine.REAL_GPU else None
    command = list(map(str, [*machine.script("soak.py"), 16, LARGEST]))
    # A fixed threshold makes malloc give large arrays back at once, so that leaks stand out.
    env = run.environment(
        route="gpu", log="warn", OPENBLAS_NUM_THREADS=1, MALLOC_MMAP_THRESHOLD_=65536
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(subprocess.Popen(command, env=env, cwd=run.cwd, **pipes))
            for _ in range(PROCESSES)
        ]
        play_round(workers, 1)  # CUDA starts while there is room for it
        calls, resident, free = 0, [], []
        for _ in range(2):
            with card.contested() if card else contextlib.nullcontext():
                count, sizes = play_round(workers, SECONDS / 2)
            calls += count
            resident.append(sizes)
            free.append(card.free_bytes() if card else 0)
        (before, after), card_growth = resident, free[0] - free[1]
    assert [worker.returncode for worker in workers] == [0] * PROCESSES

    report = read_json_lines(run.report_file)
    on_gpu = sum(row["gpu_calls"] for row in report)
    reasons = {key for row in report for key in row["reasons"]}
    counts = {key: sum(row["reasons"].get(key, 0) for row in report) for key in sorted(reasons)}
    print(f"{calls} checked results, {on_gpu} GPU calls; on the CPU: {counts}")
    print(f"resident MiB {[b // MIB for b in before]} -> {[a // MIB for a in after]}")
    print(f"the card's use grew by {card_growth // MIB} MiB")
    assert on_gpu > calls / 2
    assert "no_gpu" not in reasons

    # The libraries still load a kernel or touch a buffer now and then. One leaked operand in a
    # hundred calls would be far more.
    assert max(a - b for a, b in zip(after, before, strict=True)) < (300 if card else 30) * MIB
    assert card_growth < PROCESSES * 100 * MIB or not card
