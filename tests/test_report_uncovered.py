"""How `--report` finds the routines that are not covered, and that it leaves their calls intact."""

import re

import pytest
import summary
from summary import ROUNDING_S, report

import machine
import oldest
from harness import build

OPENBLAS = "-l:libopenblas.so.0"
CALLS_DSPEV = """
#include <stdio.h>
void dspev_(char *, char *, int *, double *, double *, double *, int *, double *, int *, ...);
__typeof__(dspev_) *volatile stored = STORED;
int work(void)
{
    for (int i = 0; i < 3; i++) {
        int n = 3, info;
        double a[] = {2, 1, 3, i, 1, 5}, w[3], z[9], scratch[9];
        CALLED("V", "U", &n, a, w, z, &n, scratch, &info, 1L, 1L);
        printf("%d %a %a %a\\n", info, w[0], w[2], z[4]);
    }
    return 0;
}
int main(void) { return work(); }
"""
DIRECT = ["-DSTORED=0", "-DCALLED=dspev_"]
RELOADS = """
#include <dlfcn.h>
int main(int argc, char **argv)
{
    for (int i = 0; i < 2; i++) {
        void *plugin = dlopen(argv[1], MODE);
        ((int (*)(void))dlsym(plugin, "work"))();
        dlclose(plugin);
    }
}
"""
WITNESS = "void dlaswp_(void) {}\n"


def report_alike(run, command, **options):
    """The report of a run whose output is that of a plain one."""
    found = report(run, command, **options)
    assert found.result.stdout == run(command, via="plain", **options).stdout != ""
    return found


def mock(run, source, *flags):
    return build(run, WITNESS + source, "-shared", "-fPIC", *flags, name="libmock.so")


@pytest.mark.parametrize(
    "flags",
    [
        [*DIRECT, "-Wl,-z,lazy"],
        [*DIRECT, "-Wl,-z,now,-z,relro"],
        [*DIRECT, "-fno-plt", "-s"],
        ["-DSTORED=dspev_", "-DCALLED=stored"],
        ["-DSTORED=0", "-DCALLED=(stored = dspev_)", "-fno-pie", "-no-pie"],
    ],
    ids=["lazy", "now", "no PLT", "pointer in data", "pointer without PIE"],
)
def test_only_the_outermost_routine_is_named(run, flags):
    found = report_alike(run, [build(run, CALLS_DSPEV, *flags, OPENBLAS)])
    assert found.calls() == {"dspev": 3}


@pytest.mark.parametrize("mode", ["RTLD_LAZY", "RTLD_NOW"])
def test_a_plugin_that_comes_and_goes(run, mode):
    plugin = build(run, CALLS_DSPEV, *DIRECT, "-shared", "-fPIC", OPENBLAS, name="plugin.so")
    found = report_alike(run, [build(run, RELOADS, f"-DMODE={mode}"), plugin])
    assert found.calls() == {"dspev": 6}


def test_read_only_tables_stay_so(run):
    show = 'FILE *f = fopen("/proc/self/maps", "r"); for (int c; (c = getc(f)) > 0;) putchar(c);'
    source = CALLS_DSPEV.replace("return 0;", f"{show} return 0;")
    program = build(run, source, *DIRECT, "-Wl,-z,now,-z,relro", OPENBLAS)
    said = report(run, [program]).result.stdout, run([program], via="plain").stdout
    reported, plain = (re.findall(r"(?m) (r..p) (\w+) .*/program$", text) for text in said)
    assert reported == plain != []


@pytest.mark.parametrize("style", ["gnu", "sysv"])
def test_arguments_and_results_pass_unchanged(run, style):
    longs = [f"long a{i}" for i in range(262)]
    doubles = [f"double x{i}" for i in range(8)]
    functions = {
        "long dlong_": longs,
        "double cblas_dmixed_64": [*doubles, *longs[:9]],
        "double _Complex scipy_zboth_64_": doubles[:2],
        "__int128 LAPACKE_dwide64_": longs[:2],
    }
    library, program = "", "#include <errno.h>\n#include <stdio.h>\nint main(void) {\n"
    for head, parameters in functions.items():
        kind, name = head.rsplit(" ", 1)
        terms = " + ".join(f"{i + 1} * {p.split()[1]}" for i, p in enumerate(parameters))
        factor = {"double _Complex": "(1 + 2i)", "__int128": "((__int128)3 << 64 | 1)"}.get(kind, 1)
        library += f"{head}({', '.join(parameters)}) {{ return ({terms}) * {factor}; }}\n"
        values = ", ".join(str(i * i + 1) for i in range(len(parameters)))
        program += f"""{{
            {head}({", ".join(parameters)});
            union {{ long words[2]; {kind} value; }} result = {{0}};
            errno = 77;
            result.value = {name}({values});
            printf("%d %lx %lx\\n", errno, result.words[0], result.words[1]);
        }}"""
    linked = mock(run, library, f"-Wl,--hash-style={style}")
    found = report_alike(run, [build(run, program + "}", linked)])
    assert found.calls() == {"dlong": 1, "dmixed": 1, "zboth": 1, "LAPACKE_dwide": 1}


def test_a_call_from_the_very_top_of_a_stack(run):
    if machine.sanitizer_runtimes():
        pytest.skip("the sanitizers do not follow a switch of stacks")
    source = """
    #include <stdio.h>
    #include <sys/mman.h>
    #include <ucontext.h>
    long dlast_(long, long, long, long, long, long, long), result;
    void body(void) { result = dlast_(1, 2, 3, 4, 5, 6, 7); }
    int main(void)
    {
        ucontext_t outer, inner;
        char *stack = mmap(0, 65536 + 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        mprotect(stack + 65536, 4096, PROT_NONE);
        getcontext(&inner);
        inner.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 65536};
        inner.uc_link = &outer;
        makecontext(&inner, body, 0);
        swapcontext(&outer, &inner);
        printf("%ld", result);
    }"""
    library = mock(
        run, "long dlast_(long a, long b, long c, long d, long e, long f, long g) {return g;}"
    )
    assert report_alike(run, [build(run, source, library)]).calls() == {"dlast": 1}


def test_an_exception_passes_and_the_time_after_it_is_the_programs(run):
    if machine.sanitizer_runtimes():
        pytest.skip("a preloaded sanitizer cannot throw without the C++ library beside it")
    source = """
    #include <stdio.h>
    #include <unistd.h>
    extern "C" void dcalls_(void (*)());
    void attempt(void (*body)()) { try { dcalls_(body); } catch (int code) { printf("%d", code); } }
    int main()
    {
        attempt([] { throw 7; });
        attempt([] {});
        attempt([] { throw 8; });
        usleep(200000);
    }"""
    library = mock(run, "void dcalls_(void (*body)(void)) { body(); }")
    program = build(run, source, "-Wl,-z,now", library, compiler=("c++", "-xc++"))
    found = report_alike(run, [program])
    assert found.calls() == {"dcalls": 1}
    assert found.parts["own"] >= 0.2


def test_gprof_keeps_the_hook_by_which_objects_are_found(run):
    if machine.sanitizer_runtimes():
        pytest.skip("gprof is not for a sanitized program")
    found = report(run, [build(run, CALLS_DSPEV, *DIRECT, "-pg", OPENBLAS)])
    assert found.calls() == {"dspev": 3}
    assert (run.cwd / "gmon.out").stat().st_size > 0


def test_a_programs_own_library_is_its_own_code(run):
    library = build(run, "int dgges_(void) { return 5; }", "-shared", name="libown.so")
    source = (
        'int dgges_(void), printf(const char *, ...); int main(void) { printf("%d", dgges_()); }'
    )
    program = build(run, source, library, "-Wl,--no-as-needed", OPENBLAS)
    assert report_alike(run, [program]).routines == {}


def test_a_variable_with_a_name_like_a_routines_is_left_alone(run):
    """The plugin is linked without the library, so its import has no type."""
    library = mock(run, "int counts_ = 5; void dnone_(void) {}")
    source = """
    extern int counts_, printf(const char *, ...), dnone_(void);
    int work(void) { dnone_(); return printf("%d", counts_); }"""
    plugin = build(run, source, "-shared", "-fPIC", name="plugin.so")
    program = build(run, RELOADS, "-DMODE=RTLD_NOW", "-Wl,--no-as-needed", library)
    assert report_alike(run, [program, plugin]).calls() == {"dnone": 2}


def test_a_plugin_with_a_dswap_of_its_own_is_no_blas(run):
    source = CALLS_DSPEV + "void dswap(void) {} void dswap_(void) {}"
    plugin = build(run, source, *DIRECT, "-shared", "-fPIC", OPENBLAS, name="plugin.so")
    found = report_alike(run, [build(run, RELOADS, "-DMODE=RTLD_NOW"), plugin])
    assert found.calls() == {"dspev": 6}


def test_a_small_library_under_the_oldest_loader(run):
    """It may lie in the gap between that loader's segments."""
    flags = ["-shared", "-fPIC", "-Wl,-z,now"]
    source = "void dnone_(void); int work(void) { dnone_(); return 0; }"
    plugin = build(run, source, *flags, mock(run, "void dnone_(void) {}"), name="plugin.so")
    old = [f"--sysroot={oldest.LIBRARIES.parent}", f"-B{oldest.LIBRARIES.parent}/usr/lib64"]
    loader = [oldest.loader(), "--library-path", oldest.LIBRARIES]
    program = build(run, RELOADS, "-DMODE=RTLD_NOW", *old, "-ldl")
    assert report(run, [*loader, program, plugin]).calls() == {"dnone": 2}


PENCIL = """
import time, numpy as np
from scipy.linalg import lapack
a, b = np.random.default_rng(0).random((2, 200, 200))
began = time.monotonic()
lapack.dgges(lambda *_: None, a, b, lwork=20000)
print(time.monotonic() - began)
"""


@pytest.mark.parametrize(("flavour", "route"), [("pip", "gpu"), ("debian", "cpu")])
def test_covered_calls_inside_count_once(run, flavour, route):
    found = report(run, [*machine.python(flavour, "scipy"), "-c", PENCIL], route_dgeqrf=route)
    dgges, covered_s = found.routines["dgges"], found.parts["gpu"] + found.parts["cpu"]

    assert found.covered_calls("dgeqrf") == ((1, 0) if route == "gpu" else (0, 1))
    assert set(found.routines) <= {"dgges", "sdot"}  # NumPy tries the second as it starts
    assert dgges.calls == 1
    assert dgges.inner_s == pytest.approx(covered_s, abs=ROUNDING_S)
    assert 0 < dgges.seconds <= float(found.result.stdout) - covered_s + ROUNDING_S
    assert sum(found.parts.values()) == pytest.approx(found.wall_s, abs=ROUNDING_S)


def test_octave(run):
    found = report(run, [*machine.octave(), "--eval", "schur(rand(99));"])
    assert found.calls() == {"dgeesx": 1}


def test_r_and_the_level_1_calls_of_its_covered_linpack(run):
    fit = "x <- qr(matrix(runif(900), 90))"
    assert report(run, [*machine.rscript(), "-e", fit]).routines == {}
    search = "x <- optim(c(1, 2), function(p) sum(p^4), method = 'L-BFGS-B')"
    assert "ddot" in report(run, [*machine.rscript(), "-e", search]).routines


def test_doctor_names_the_routine_of_a_program_that_calls_no_other(run):
    library = mock(run, "int usleep(unsigned); void dgbsv_(void) { usleep(200000); }")
    program = build(run, "void dgbsv_(void); int main(void) { dgbsv_(); }", library)
    result = run(["doctor", program], via="launcher", observe=False, check=False)
    found = summary.read(result)

    assert 0.2 <= found.routines["dgbsv"].seconds == found.parts["uncovered"] <= found.wall_s
    assert any("dgbsv, which liftblas does not cover" in words for _, words in found.advice)
    assert f"uncovered {found.parts['uncovered']:.3f} s of " in result.stdout
    assert re.search("PROBLEM +only routines that liftblas does not cover.*dgbsv", result.stdout)


def test_doctor_finds_rtld_deepbind(run):
    script = """if True:
        import os, sys
        sys.setdlopenflags(os.RTLD_NOW | os.RTLD_DEEPBIND)
        import numpy as np
        np.ones((300, 300)) @ np.ones((300, 300))"""
    command = ["doctor", *machine.python(), "-c", script]
    result = run(command, via="launcher", observe=False, check=False)
    found = summary.read(result)

    assert found.parts["bypassing"] == found.routines["dgemm"].seconds
    assert re.search("PROBLEM +dgemm bypasses liftblas.*RTLD_DEEPBIND", result.stdout)
    assert result.returncode == 1
