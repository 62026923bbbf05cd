/* Fails the stand-in's Nth call in a new process, for N = 1, 1 + STEP, ... until a problem needs
 * fewer calls than that. Prints the id of each process.
 *
 *     level3_sweep STEP ROUTINE FLAGS M N K BETA */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "standin/standin.h"
#include "support/problem.h"

enum { SURVIVED = 0, WRONG = 10, UNHARMED = 11, PATIENCE_SECONDS = 60 };

static __typeof__(standin_failures) *failures;

/* The second call meets whatever the failure has left behind. */
static int child(struct problem problem, int nth)
{
    char number[16];

    snprintf(number, sizeof number, "%d", nth);
    setenv("STANDIN_FAIL", number, 1);
    alarm(PATIENCE_SECONDS);
    if (!problem_run(problem, NULL))
        return WRONG;
    if (failures() == 0)
        return UNHARMED;
    return problem_run(problem, NULL) ? SURVIVED : WRONG;
}

int main(int argc, char **argv)
{
    struct problem problem = problem_parse(argc - 2, argv + 2);
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);

    failures = driver ? dlsym(driver, "standin_failures") : NULL;
    if (!failures) {
        fprintf(stderr, "the stand-in is not on the library path\n");
        return 2;
    }
    /* Clearing huge pages would take most of each child's time. */
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    /* Loaded here once, instead of in every child. */
    ((__typeof__(standin_cpu) *)dlsym(driver, "standin_cpu"))("dgemm_");

    for (int nth = 1;; nth += atoi(argv[1])) {
        int status;
        pid_t pid = fork();

        if (pid == 0)
            _exit(child(problem, nth));
        if (pid < 0 || waitpid(pid, &status, 0) != pid) {
            perror("fork");
            return 2;
        }
        printf("%d\n", pid);
        if (WIFEXITED(status) && WEXITSTATUS(status) == UNHARMED)
            return 0;
        if (status != SURVIVED) {
            fprintf(stderr, "STANDIN_FAIL=%d: wait status %#x\n", nth, status);
            return 1;
        }
    }
}
