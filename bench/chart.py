#!/usr/bin/env python3
"""Draws results as an SVG chart. For run.py's: each case's time on the CPU, under NVBLAS at the
best setting measured, and under liftblas, on a scale of its own. For programs.py's: each gain."""

import argparse
import math
import re
import statistics
import sys
from html import escape
from pathlib import Path

from cases import Case, pattern
from results import Results, Row

README_CASES = re.compile(
    r"^([sd]gemm:n=(4096|8192)|octave\.(headline|solve|qr|eigen)\S*|r\.svd\S*|numpy\.svd\S*)$"
)
SERIES = {"CPU (OpenBLAS)": "#9aa0a6", "NVBLAS, tuned": "#e69f00", "liftblas": "#0072b2"}
HOSTS = {"octave": "Octave", "r": "R", "numpy": "NumPy", "python": "Python"}
WORKLOADS = {"headline": "single A*B", "svd": "SVD", "qr": "QR", "chol": "Cholesky", "pca": "PCA"}
WIDTH, LEFT, LONGEST, TOP, BAR, GROUP = 820, 200, 470, 62, 14, 56
NAMES = 140  # the width of the programs' names


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def rectangle(x: float, y: float, width: float, height: float, fill: str) -> str:
    return f'<rect x="{x}" y="{y}" width="{width:.1f}" height="{height}" fill="{fill}"/>'


def draw_row(row: Row, top: int) -> list[str]:
    case = Case(row.case.removesuffix(" second"))
    name = f"{HOSTS.get(case.program, '')} {WORKLOADS.get(case.name, case.name)}".strip()
    details = [f"{key} = {value}" for key, value in case.options.items() if key != "cold"]
    if "cold" in case.options:
        details.append("first call" if case.text == row.case else "second call")
    parts = [
        text(LEFT - 10, top + 18, name, 'text-anchor="end" font-weight="bold"'),
        text(LEFT - 10, top + 34, ", ".join(details), 'text-anchor="end" fill="#5f6368"'),
    ]

    times = [row.ms("cpu"), row.ms(row.best_nvblas()), row.ms("lift")]
    slowest = max(ms for ms in times if not math.isnan(ms))
    for i, (ms, colour) in enumerate(zip(times, SERIES.values(), strict=True)):
        y, length = top + i * BAR, 0 if math.isnan(ms) else max(1, LONGEST * ms / slowest)
        if math.isnan(ms):
            label = "not intercepted" if i == 1 and case.program == "numpy" else "not measured"
        else:
            label = f"{ms / 1e3:.3g} s" if ms >= 999.5 else f"{ms:.3g} ms"
        if i == 2 and not math.isnan(times[0]):
            label += f" ({times[0] / ms:.1f} times the CPU's speed)"
        parts += [
            rectangle(LEFT, y, length, BAR - 2, colour),
            text(LEFT + length + 5, y + 10, label),
        ]
    return parts


def draw(rows: list[Row], caption: str) -> str:
    height = TOP + GROUP * len(rows) + 18
    parts = [
        rectangle(0, 0, WIDTH, height, "#fff"),
        text(LEFT, 22, "Time from and to host memory; shorter is better", 'font-size="15"'),
        text(WIDTH / 2, height - 10, caption, 'text-anchor="middle" fill="#5f6368"'),
    ]
    for i, (name, colour) in enumerate(SERIES.items()):
        x = LEFT + 170 * i
        parts += [rectangle(x, 34, 12, 12, colour), text(x + 17, 44, name)]
    for i, row in enumerate(rows):
        parts += draw_row(row, TOP + GROUP * i)
    return document(parts, height)


def draw_host(host: str, gains: dict[str, float], left: int, unit: float) -> list[str]:
    """A bar for each program. `unit` is the length of the plain run's speed."""
    mean = statistics.geometric_mean(gains.values())
    title = f"{HOSTS[host]}: {mean:.2f} in the geometric mean"
    parts = [text(left + 20, TOP - 12, title, 'font-weight="bold"')]
    for i, (name, gain) in enumerate(sorted(gains.items(), key=lambda item: -item[1])):
        x, y = left + NAMES, TOP + BAR * i
        parts += [
            text(x - 5, y + 10, name.partition(".")[2].replace("_", " "), 'text-anchor="end"'),
            rectangle(x, y, unit * gain, BAR - 2, SERIES["liftblas"]),
            text(x + unit * max(gain, 1) + 5, y + 10, f"{gain:.1f}"),
        ]
    return [*parts, rectangle(round(left + NAMES + unit), TOP - 3, 1, BAR * len(gains) + 4, "#000")]


def draw_programs(hosts: dict[str, dict[str, float]], caption: str) -> str:
    column, height = WIDTH // len(hosts), TOP + BAR * max(map(len, hosts.values())) + 32
    unit = (column - NAMES - 32) / max(1, *(max(gains.values()) for gains in hosts.values()))
    title = "Whole programs, start-up included: speed over the plain run's"
    parts = [
        rectangle(0, 0, WIDTH, height, "#fff"),
        text(WIDTH / 2, 22, title, 'text-anchor="middle" font-size="15"'),
        text(WIDTH / 2, height - 10, caption, 'text-anchor="middle" fill="#5f6368"'),
    ]
    for i, (host, gains) in enumerate(hosts.items()):
        parts += draw_host(host, gains, column * i, unit)
    return document(parts, height)


def document(parts: list[str], height: int) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="12" fill="#202124">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )


def hardware(results: Results) -> str:
    found = results.header["hardware"]
    gpus = " + ".join(gpu.split(",")[0] for gpu in found["gpus"]) or "No GPU"
    return f"{gpus}; {found['blas_threads']} threads of {found['cpu']}"


def write_programs(results: Results, path: Path) -> bool:
    """False if no program ran both without and with liftblas."""
    hosts: dict[str, dict[str, float]] = {}
    for host, rows in results.suites.items():
        for name, row in rows.items():
            if not math.isnan(gain := row.ms("cpu") / row.ms("lift")):
                hosts.setdefault(host, {})[name] = gain
    if hosts:
        size = results.records()[0]["size"]
        path.write_text(draw_programs(hosts, f"{hardware(results)}. The {size} size."))
    return bool(hosts)


def write(results: Results, suite: str | None, cases: re.Pattern[str], path: Path) -> bool:
    """Draws these cases of a suite, or of all suites. False if liftblas ran none of them."""
    rows = [
        row
        for name, rows in results.suites.items()
        for row in rows.values()
        if suite in (None, name) and cases.search(row.case) and not math.isnan(row.ms("lift"))
    ]
    if rows:
        path.write_text(draw(rows, f"{hardware(results)}. Each case has its own scale."))
    return bool(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="JSON files from one machine")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the SVG file")
    parser.add_argument(
        "-k", "--match", type=pattern, default=README_CASES, help="a regex for the cases to draw"
    )
    options = parser.parse_args()

    results = Results()
    results.load(options.results)
    if any("size" in record for record in results.records()):
        if not write_programs(results, options.output):
            sys.exit("chart: no program ran both without and with liftblas")
    elif not write(results, None, options.match, options.output):
        sys.exit("chart: no case that liftblas ran matches")


if __name__ == "__main__":
    main()
