"""Results as compact text."""

import math
import statistics
from collections import Counter
from collections.abc import Callable

from cases import Case
from results import Results, Row, fault, on_gpu
from suites import SUITES

LEGEND = """\
Median ms. nv: NVBLAS at its best setting (at: the tile, p for pinned). res: cuBLAS or cuSOLVER
with data on the GPU. floor: res and the bytes at 45 GB/s, the larger for BLAS, the sum for LAPACK.
on GPU: a host's time in offloaded calls. *: liftblas stayed on the CPU."""

MOST_RATIO, SLOWER_RATIO, SLOWER_MS = 1.05, 1.25, 0.3  # the goal of routing


def number(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}"


def cell(row: Row, contender: str) -> str:
    record = row.records.get(contender, {})
    if "failed" in record or record.get("ok") is False:
        return "FAIL" if "failed" in record else "WRONG"
    return number(row.ms(contender)) + ("*" if "routes" in record and not on_gpu(record) else "")


def layout(rows: list[Row], columns: dict[str, Callable[[Row], str]]) -> list[str]:
    """Columns that are empty throughout are left out."""
    cells = [[title, *map(text, rows)] for title, text in columns.items()]
    cells = [column for column in cells if any(column[1:])]
    names = ["", *(row.case for row in rows)]
    padded = [[(text or "-").rjust(max(map(len, column))) for text in column] for column in cells]
    return [
        " ".join([name.ljust(max(map(len, names))), *line])
        for name, *line in zip(names, *padded, strict=True)
    ]


def times(contenders: list[str]) -> dict[str, Callable[[Row], str]]:
    def column(contender: str) -> Callable[[Row], str]:
        return lambda row: cell(row, contender)

    return {contender: column(contender) for contender in contenders}


def liftblas_columns(rows: list[Row]) -> list[str]:
    names = dict.fromkeys(name for row in rows for name in row.records)
    return [n for n in names if n not in ("cpu", "resident", "cupy") and "nvblas" not in n]


def mean_line(title: str, rows: list[Row]) -> str:
    def mean(ratios: list[float]) -> str:
        known = [ratio for ratio in ratios if not math.isnan(ratio)]
        if not known:
            return "-"
        return f"{statistics.geometric_mean(known):.2f} (least {min(known):.2f}, {len(known)} rows)"

    def nvblas_ms(row: Row) -> float:
        """NVBLAS leaves pip's NumPy on the CPU."""
        return row.ms("cpu" if Case(row.case).program == "numpy" else row.best_nvblas())

    cpu = mean([row.ms("cpu") / row.ms("lift") for row in rows])
    nvblas = mean([nvblas_ms(row) / row.ms("lift") for row in rows])
    return f"geometric mean{title}: cpu/lift {cpu}, nv/lift {nvblas}"


def in_calls_ms(row: Row) -> float:
    """The part of a host's time that its offloaded calls took."""
    record = row.records.get("lift", {})
    return math.nan if "routine" in record else float(record.get("gpu_ms") or math.nan)


def speed_table(rows: list[Row]) -> list[str]:
    columns = {
        **times(["cpu", "cupy"]),
        "nv2048": lambda row: cell(row, "nvblas-2048"),
        "nv": lambda row: number(row.ms(row.best_nvblas())),
        "at": lambda row: row.best_nvblas().removeprefix("nvblas-").removesuffix("in"),
        "res": lambda row: cell(row, "resident"),
        "floor": lambda row: number(row.floor_ms()),
        **times(liftblas_columns(rows)),
        "on GPU": lambda row: number(in_calls_ms(row)),
        "cpu/l": lambda row: number(row.ms("cpu") / row.ms("lift")),
        "cupy/l": lambda row: number(row.ms("cupy") / row.ms("lift")),
        "nv/l": lambda row: number(row.ms(row.best_nvblas()) / row.ms("lift")),
        "l/res": lambda row: number(row.ms("lift") / row.ms("resident")),
        "l/floor": lambda row: number(row.ms("lift") / row.floor_ms()),
    }
    lines = [*layout(rows, columns), mean_line("", rows)]
    solvers = [row for row in rows if Case(row.case).name not in ("product", "gram")]
    if 0 < len(solvers) < len(rows):
        lines.append(mean_line(" without product and gram", solvers))
    return lines


def extra_table(rows: list[Row]) -> list[str]:
    def duration(row: Row, ms: float) -> str:
        if math.isnan(ms):
            return ""
        return f"{ms * 1e6:.1f} ns" if row.ms("cpu") < 1e-3 else f"{ms:.3f} ms"

    def columns(name: str) -> dict[str, Callable[[Row], str]]:
        return {
            name: lambda row: duration(row, row.ms(name)),
            f"{name}-cpu": lambda row: duration(row, row.ms(name) - row.ms("cpu")),
            f"{name}/cpu": lambda row: number(row.ms(name) / row.ms("cpu")),
        }

    shown = {"cpu": columns("cpu")["cpu"]}
    for name in liftblas_columns(rows):
        shown |= columns(name)
    shown["CUDA"] = lambda row: "started" if row.records.get("lift", {}).get("cuda") else "no"
    return layout(rows, shown)


def routing_table(rows: list[Row]) -> list[str]:
    """The two goals, for each of auto's settings. Auto is charged the time of the side that it
    chose, since the trace that tells the side would swamp a small call."""

    def cpu(row: Row) -> float:
        return row.ms("route-cpu")

    def best(row: Row) -> float:
        return min(cpu(row), row.ms("route-gpu") if on_gpu(row.records["route-gpu"]) else math.inf)

    def judge(auto: str, rows: list[Row]) -> list[str]:
        def chosen(row: Row) -> float:
            return row.ms("route-gpu") if on_gpu(row.records[auto]) else cpu(row)

        def is_slower(row: Row) -> bool:
            return chosen(row) > max(SLOWER_RATIO * cpu(row), cpu(row) + SLOWER_MS)

        total, least = sum(map(chosen, rows)), sum(map(best, rows))
        slower = [row for row in rows if is_slower(row)]
        lost = [row for row in rows if chosen(row) > best(row) and not is_slower(row)]
        lost.sort(key=lambda row: best(row) - chosen(row))
        columns = times(["route-cpu", "route-gpu"]) | {
            "lost": lambda row: number(chosen(row) - best(row)),
            "route": lambda row: row.records[auto].get("route", ""),
        }
        routes = Counter(" ".join(row.records[auto].get("route", "?").split()[:2]) for row in rows)
        verdict = "met" if total <= MOST_RATIO * least and not slower else "MISSED"
        return [
            f"{auto}: goal {verdict}: {len(rows)} calls take {number(total)} ms, "
            f"{total / least:.3f} times the better sides; {len(slower)} slower than the CPU",
            "routes: " + ", ".join(f"{route} {count}" for route, count in routes.most_common()),
            *(layout(slower + lost[:5], columns) if slower or lost else []),
        ]

    lines = [
        f"Goal: at most {MOST_RATIO} times the sum of the better sides, and no call slower than "
        f"the CPU by more than {SLOWER_RATIO - 1:.0%} and {SLOWER_MS} ms."
    ]
    for auto in (name for name in liftblas_columns(rows) if not name.startswith("route-")):
        names = ("route-cpu", "route-gpu", auto)
        if judged := [row for row in rows if not any(math.isnan(row.ms(n)) for n in names)]:
            lines += judge(auto, judged)
    return lines


def notes(results: Results) -> list[str]:
    """Each thing that went wrong or was left out, once, with its first case."""
    cases: dict[str, list[str]] = {}
    for record in results.records():
        note, who = fault(record) or record.get("warning"), record["contender"]
        if "skipped" in record and record["skipped"] != "over the limit":
            note, who = f"skipped: {record['skipped']}", who.split("-")[0]
        if note:
            cases.setdefault(f"{who}: {note}", []).append(record["case"])
    lines = [f"{note} [{texts[0]}, {len(texts)} in all]" for note, texts in cases.items()]
    return lines[:15] + ([f"and {len(lines) - 15} more"] if len(lines) > 15 else [])


def render(results: Results) -> str:
    tables = {"speed": speed_table, "extra": extra_table, "routing": routing_table}
    hardware = results.header["hardware"]
    lines = [
        f"{'; '.join(hardware['gpus']) or 'No GPU was found'}. {hardware['cpu']}, "
        f"{hardware['blas_threads']} threads, OpenBLAS kernels {hardware['openblas_kernels']}",
        LEGEND,
    ]
    for name, rows in results.suites.items():
        table = tables[SUITES[name].table if name in SUITES else "speed"]
        lines += ["", f"== {name}", *table(list(rows.values()))]
    return "\n".join([*lines, "", *notes(results)]).rstrip() + "\n"
