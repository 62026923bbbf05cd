/* What a program may do between the steps of a blocked driver: between_steps call|jump|fork|threads
 *
 * For the first three, the stand-in holds up a step, and a signal arrives meanwhile. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "product.h"

int count_wrong(void); /* solves.c */

static const char *mode;
static pthread_t caller;
static sigjmp_buf start;
static volatile sig_atomic_t was_handled, child = -1;

static void handle(int number)
{
    was_handled = number;
    if (!strcmp(mode, "jump"))
        siglongjmp(start, 1);
    if (!strcmp(mode, "fork"))
        child = fork();
    else
        REQUIRE(count_wrong() == 0);
}

static void *interrupt(void *unused)
{
    while (access("held", F_OK) != 0)
        usleep(1000);
    pthread_kill(caller, SIGUSR1);

    FILE *go = fopen("go", "w");
    REQUIRE(go && fclose(go) == 0);
    return unused;
}

static void *solve(void *unused)
{
    REQUIRE(count_wrong() == 0 && count_wrong() == 0);
    return unused;
}

int main(int argc, char **argv)
{
    static pthread_t threads[3];
    int status = 0;

    REQUIRE(argc == 2);
    mode = argv[1];
    if (!strcmp(mode, "threads")) {
        for (int i = 0; i < 3; i++)
            REQUIRE(pthread_create(&threads[i], NULL, solve, NULL) == 0);
        for (int i = 0; i < 3; i++)
            pthread_join(threads[i], NULL);
        return 0;
    }
    caller = pthread_self();
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    REQUIRE(pthread_create(&threads[0], NULL, interrupt, NULL) == 0);
    (void)sigsetjmp(start, 1);
    REQUIRE(count_wrong() == 0 && was_handled);
    if (child == 0)
        _exit(0);
    pthread_join(threads[0], NULL);
    REQUIRE(child < 0 || (waitpid(child, &status, 0) == child && status == 0));
    return 0;
}
