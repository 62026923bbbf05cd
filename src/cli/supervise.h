/* Runs a program as a child, for a launcher that has something to say afterwards. */
#pragma once

#include <sys/types.h>

struct supervision {
    /* Called while the program runs. Returns the seconds until it is next due. */
    double (*look)(void *context);
    void *context;

    /* The results. */
    pid_t pid;
    int status; /* as waitpid gives it */
    double seconds;
};

/* Passes on each signal that the program did not get too. Closes all inherited descriptors but
 * stderr. If the program cannot be run, exits as the plain launcher would. */
void supervise_run(char **command_line, struct supervision *supervision);

/* Returns the program's exit status, or dies of the same signal. */
int supervise_end_alike(int status);
