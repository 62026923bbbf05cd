/* Runs a program, and works out from what its processes witnessed whether its BLAS is in reach. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "abi/witness.h"
#include "base/array.h"
#include "cli/cli.h"
#include "cli/doctor.h"
#include "cli/summary.h"

#define RELINK "link it to a shared BLAS, such as libopenblas.so or libblas.so.3"
#define GIVE_WORK                                                                                  \
    "give it work for a routine that `liftblas --help` lists; a BLAS that ctypes or the like "     \
    "opens by its path is out of a preload's reach"

/* The distinct lines of all processes. */
static struct {
    char **at;
    int count, capacity;
} lines;

static void read_lines(FILE *file)
{
    size_t size = 0;
    char *line = NULL;

    while (getline(&line, &size, file) > 0) {
        int i = 0;

        line[strcspn(line, "\n")] = '\0';
        while (i < lines.count && strcmp(lines.at[i], line) != 0)
            i++;
        if (i < lines.count)
            continue;
        if (!ARRAY_APPEND(lines, cli_format("%s", line)))
            CLI_FAIL(EXIT_BROKEN, "out of memory");
    }
    free(line);
}

/* What follows `head` in a line, or NULL. */
static const char *after(int index, const char *head)
{
    return strncmp(lines.at[index], head, strlen(head)) ? NULL : lines.at[index] + strlen(head);
}

/* "BITS PATH" of a line that tells of a binding, or else an empty string. */
static const char *target_of(int index)
{
    const char *name = after(index, "bound "), *gap = name ? strchr(name, ' ') : NULL;

    return gap ? gap + 1 : "";
}

static void show_target(int first)
{
    const char *target = target_of(first);
    char names[PATH_MAX] = "", *path;
    long bits = strtol(target, &path, 10);

    for (int i = first; i < lines.count; i++) {
        size_t length = strlen(names);

        if (!strcmp(target_of(i), target))
            snprintf(names + length, sizeof names - length, " %.*s",
                     (int)strcspn(after(i, "bound "), " "), after(i, "bound "));
    }
    path += *path == ' ';
    if (bits)
        doctor_say("BLAS", "%s, %ld-bit integers", path, bits);
    else
        doctor_say("BLAS", "%s", path);
    doctor_say("", "intercepted:%s", names);
    if (!bits)
        doctor_problem("use a complete BLAS, and only one under each name",
                       "its integer width is unknown, or it is not a whole BLAS, so these calls "
                       "are only passed on");
}

static bool show_bindings(void)
{
    bool any = false;

    for (int i = 0; i < lines.count; i++) {
        int first = 0;

        if (!*target_of(i))
            continue;
        while (strcmp(target_of(first), target_of(i)) != 0)
            first++;
        if (first == i)
            show_target(i);
        any = true;
    }
    return any;
}

/* The file that execvp ran, for the caller to free. */
static char *find_program(const char *program)
{
    char *path = strchr(program, '/') ? NULL : launch_search_path(program, X_OK);

    return path ?: cli_format("%s", program);
}

/* A program that failed may not have come far, so no cause is guessed for it. */
static void explain_absence(const char *program, bool failed)
{
    char *path = find_program(program);
    struct stat status;

    if (doctor_inspect(path).is_static)
        doctor_problem("build it without -static, and " RELINK,
                       "%s is a static program, so nothing can be preloaded into it", path);
    else if ((!stat(path, &status) && (status.st_mode & (S_ISUID | S_ISGID))) ||
             getxattr(path, "security.capability", NULL, 0) > 0)
        doctor_problem("run a copy without those privileges, or run liftblas inside it",
                       "%s is setuid or has other privileges, so LD_PRELOAD is ignored", path);
    else if (!failed)
        doctor_problem("run a 64-bit glibc program, and start liftblas inside any container",
                       "liftblas was not loaded into %s", path);
    free(path);
}

static void explain_julia(void)
{
    char *script = julia_script();
    char *remedy =
        cli_format("give it work that multiplies or factors matrices; unless the launcher "
                   "starts `julia` itself, put include(\"%s\") in startup.jl",
                   script);

    doctor_problem(remedy, "no call of Julia's reached liftblas");
    free(remedy);
    free(script);
}

/* For a run in which liftblas was loaded, and no call reached it. `failed` is as above. */
static void explain_silence(const struct uncovered *uncovered, bool failed)
{
    const char *importer = NULL, *provider = NULL, *holder = NULL;
    bool is_julia = false;

    for (int i = 0; i < lines.count; i++) {
        const char *program = after(i, "program "), *path = program ?: after(i, "object ");

        if (!path || strstr(basename(path), "liftblas") || !strncmp(basename(path), "libcu", 5))
            continue;

        struct elf_traits traits = doctor_inspect(path);
        is_julia |= strstr(basename(path), "libblastrampoline") != NULL;
        if (traits.exports && !program) {
            doctor_say("BLAS", "%s, loaded", path);
            provider = provider ?: path;
        } else if (traits.imports) {
            importer = importer ?: path;
        } else if (traits.holds_gemm) {
            holder = holder ?: path;
        }
    }
    if (is_julia)
        explain_julia();
    else if (holder)
        doctor_problem(RELINK, "%s has a static BLAS inside, whose calls cannot be intercepted",
                       holder);
    else if (uncovered)
        doctor_problem(GIVE_WORK,
                       "only routines that liftblas does not cover were called, above all %s",
                       uncovered->name);
    else if (importer)
        doctor_problem(GIVE_WORK,
                       "no Level 3 or LAPACK call was made, though those of %s can be intercepted",
                       importer);
    else if (provider)
        doctor_problem("if it opens its BLAS by path, give it libliftblas_full.so instead",
                       "nothing links to a Level 3 or LAPACK routine of %s; calls through dlsym on "
                       "its handle cannot be intercepted",
                       provider);
    else if (!failed)
        doctor_problem("name the program that computes; if a script starts it, the script must "
                       "keep LD_PRELOAD",
                       "no BLAS call was made, and no BLAS was loaded");
}

static char *witness_path;

static void remove_witness(void)
{
    unlink(witness_path);
}

void doctor_program(char **command_line)
{
    const char *folder = getenv("TMPDIR");

    witness_path = cli_format("%s/liftblas-XXXXXX", folder && *folder == '/' ? folder : "/tmp");

    int descriptor = mkostemp(witness_path, O_CLOEXEC);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    if (!file)
        CLI_FAIL(EXIT_BROKEN, "cannot create %s: %m; set TMPDIR", witness_path);
    atexit(remove_witness);
    cli_setenv(WITNESS_VARIABLE, witness_path);

    int spared_stdout = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const struct summary *summary = summary_run(command_line);
    const struct uncovered *uncovered = summary_longest(summary, PART_UNCOVERED);
    const struct uncovered *bypassing = summary_longest(summary, PART_BYPASSING);
    int status = summary->run.status;

    dup2(spared_stdout, STDOUT_FILENO);
    read_lines(file);
    fclose(file);

    bool called = show_bindings();
    if (uncovered)
        doctor_say("uncovered",
                   "%.3f s of %.3f s went to routines that liftblas does not cover, above all %s",
                   summary->part_s[PART_UNCOVERED], summary->run.seconds, uncovered->name);
    if (lines.count == 0)
        explain_absence(*command_line, status != 0);
    else if (bypassing)
        doctor_problem(BYPASS_REMEDY, "%s bypasses liftblas: " BYPASS_CAUSE, bypassing->name);
    else if (!called)
        explain_silence(uncovered, status != 0);

    const char *remedy = called ? "see whether it does the same without liftblas"
                                : "read its own message above; if that is \"ASan runtime does not "
                                  "come first\", end its ASAN_OPTIONS with :" ASAN_ANY_ORDER;
    if (WIFSIGNALED(status))
        doctor_problem(remedy, "%s died: %s", *command_line, strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        doctor_problem(remedy, "%s exited with status %d", *command_line, WEXITSTATUS(status));
}
