"""The LAPACK routines that liftblas offloads, and the settings that send them to the GPU."""

import pytest

import machine

# By their real names.
FAMILIES = {
    "lu": ["getrf", "getrs", "getri", "gesv"],
    "cholesky": ["potrf", "potrs", "potri", "lauum", "posv"],
    "triangular": ["trtrs", "trtri"],
    "condition": ["gecon", "pocon", "trcon"],
    "semidefinite": ["pstrf"],
    "indefinite": ["sytrf", "sysv", "sytrs", "sytri", "sycon"],
    "sylvester": ["trsyl"],
    "blocked_qr": ["geqrt", "gemqrt"],
    "qr": ["geqrf", "orgqr", "ormqr"],
    "pivoted_qr": ["geqp3"],
    "hessenberg": ["gehrd", "orghr"],
    "gels": ["gels"],
    "gelsy": ["gelsy"],
    "gelsd": ["gelsd"],
    "syev": ["syev", "syevd", "syevr"],
    "sygv": ["sygv", "sygvd"],
    "partial": ["syevx", "sygvx"],
    "svd": ["gesvd", "gesdd"],
    "geev": ["geev", "geevx"],
    "ggev": ["ggev"],
}
CONDITION = FAMILIES["condition"]
NAMES = [name for names in FAMILIES.values() for name in names]
COMPLEX_PREFIX = {"sy": "he", "or": "un"}

# Many processes run at once, and most of their CPU calls are small.
THREADS = {"OPENBLAS_NUM_THREADS": 2 if machine.REAL_GPU else 1}


def typed(letters, names):
    """typed("dz", ["syev"]) is ["dsyev", "zheev"]. sytrf and its kin have both complex forms."""
    return [
        letter + prefix + name[2:]
        for letter in letters
        for name in names
        for prefix in dict.fromkeys(
            [COMPLEX_PREFIX.get(name[:2], name[:2]) if letter in "cz" else name[:2]]
            + ["sy"] * (name in FAMILIES["indefinite"])
        )
    ]


def forced(names=NAMES):
    """Options for `run` that send these routines to the GPU, and keep all others on the CPU."""
    return {"route": "cpu", **{f"route_{r}": "gpu" for r in typed("sdcz", names)}, **THREADS}


def fail_briefly(lines):
    """Fails if there are any lines, in little enough text to read many failures at once."""
    if lines:
        more = [f"and {len(lines) - 8} more"] * (len(lines) > 8)
        pytest.fail("\n".join([line[:200] for line in lines[:8]] + more), pytrace=False)


def not_offloaded(result, routines):
    """A line for each warning, and for each routine that never ran on the GPU or failed there."""
    return result.warnings + [
        f"{routine} was not offloaded: {dict(result.reasons(routine))}"
        for routine in routines
        if result.total("gpu_calls", routine) == 0 or result.reasons(routine)["failed"]
    ]


def run_script(run, name, *arguments, sanitized=False, **options):
    """Runs a script of tests/hosts that calls LAPACK through ctypes and reads the trace itself.

    With `sanitized` it runs in a sanitizer build too, which otherwise skips all hosts.
    """
    python = (
        [machine.PIP_PYTHON] if sanitized and machine.sanitizer_runtimes() else machine.python()
    )
    log = run.home / "trace"
    log.unlink(missing_ok=True)
    command = [*python, machine.HOST_SCRIPTS / name, *arguments]
    result = run(command, log_file=log, check=False, **forced() | options)
    if result.returncode != 0:
        said = result.stdout.splitlines()[:3] + result.stderr.splitlines()[-3:]
        last = log.read_text().splitlines()[-1:] if log.exists() else []
        fail_briefly([f"exit status {result.returncode}", *said, *last])
    return result


def residuals(run, cases, bits=32, **options):
    """Checks cases such as "d:lu:plain:90:0": precision, family, kind of matrix, size and turn."""
    result = run_script(run, "lapack_residuals.py", bits, *cases, **options)
    fail_briefly(result.stdout.splitlines())
    return result


def cases_for(letter, names, size):
    """Six turns of each family that has one of these routines."""
    families = [family for family, members in FAMILIES.items() if set(members) & set(names)]
    return [f"{letter}:{family}:plain:{size}:{turn}" for family in families for turn in range(6)]
