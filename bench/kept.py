#!/usr/bin/env python3
"""Times programs that use one matrix again and again, with and without liftblas. Exits 1 if their
results differ."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from contenders import CONTENDERS, HOSTS, Machine
from run import BUILD, positive
from worker import Record

PARTS = ("products", "solvers", "solves", "changes", "octave", "r")

# An iteration that stops at a tolerance, or early, passes rounding errors on.
AGREEMENT = 1e-3


def measure(machine: Machine, contender: str, part: str, scale: float) -> dict[str, Record]:
    program = part if part in ("octave", "r") else "numpy"
    settings = {"LIFTBLAS_KEEP": "on", "LIFTBLAS_WARM": "off" if part == "changes" else "on"}
    command, env = machine.launch(CONTENDERS[contender], program, settings)
    script = {"octave": ["iterate.m"], "r": ["iterate.R"], "numpy": ["iterate.py", part]}[program]
    command = [*command[:-1], str(HOSTS / script[0]), *script[1:], str(scale)]
    said = subprocess.run(command, env=env, stdout=subprocess.PIPE, check=True).stdout
    return {record["name"]: record for record in map(json.loads, said.splitlines())}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; all by default")
    add("--scale", type=positive, default=1, help="divide every size by this")
    add("--route-cpu", action="store_true", help="also time liftblas with route = cpu")
    add("--python", default=sys.executable, help="the interpreter with SciPy and scikit-learn")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(PARTS)}")

    differ = False
    print(f"{'ms':40}{'cpu':>10}{'liftblas':>10}{'gain':>8}  others")
    with tempfile.TemporaryDirectory() as scratch:
        machine = Machine(BUILD, options.python, len(os.sched_getaffinity(0)), Path(scratch))
        for part in options.parts or PARTS:
            names = ["cpu", "lift", *["route-cpu"] * options.route_cpu]
            columns = {name: measure(machine, name, part, options.scale) for name in names}
            if part == "products" and machine.gpus:
                columns["cuBLAS"] = measure(machine, "cpu", "resident", options.scale)
            for row, plain in columns["cpu"].items():
                ms = {name: 1e3 * column[row]["seconds"] for name, column in columns.items()}
                cpu, ours = ms.pop("cpu"), ms.pop("lift")
                others = [f"{name} {value:.4g}" for name, value in ms.items()]
                value = columns["lift"][row]["value"]
                if not math.isclose(value, plain["value"], rel_tol=AGREEMENT):
                    differ = True
                    others.append(f"DIFFERS: {value} for {plain['value']}")
                print(f"{row:40}{cpu:10.5g}{ours:10.5g}{cpu / ours:8.2f}  {', '.join(others)}")
    return int(differ)


if __name__ == "__main__":
    sys.exit(main())
