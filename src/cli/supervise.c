#include "cli/supervise.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/cli.h"

static const struct timespec AT_ONCE;

/* The child does not outlive a launcher that is killed. */
static pid_t fork_bound(void)
{
    pid_t launcher = getpid(), child = fork();

    if (child < 0)
        CLI_FAIL(EXIT_BROKEN, "cannot start a process: %m");
    if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != launcher))
        _exit(EXIT_BROKEN);
    return child;
}

static void connect_pair(int ends[2])
{
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        CLI_FAIL(EXIT_BROKEN, "cannot start a process: %m");
}

/* Whoever has the other end of a pipe must see it when the program closes this one. The launcher's
 * own descriptors are all close-on-exec. */
static void close_inherited(void)
{
    DIR *folder = opendir("/proc/self/fd");

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int file = (int)strtol(entry->d_name, NULL, 10);

        if (file != STDERR_FILENO && fcntl(file, F_GETFD) == 0)
            close(file);
    }
    closedir(folder);
}

static sigset_t only(int number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

/* A terminal or a batch system signals the whole process group, and the program must not get that
 * twice. A signal does not say to whom it was sent. So an idle process stands in the group with
 * signals blocked, and answers whether it got one too. The kernel serves the youngest first. */
struct bystander {
    pid_t pid;
    int socket;
};

static struct bystander bystander_start(void)
{
    int ends[2];
    unsigned char number;

    connect_pair(ends);

    pid_t pid = fork_bound();
    close(ends[pid != 0]);
    if (pid != 0)
        return (struct bystander){pid, ends[0]};
    close_inherited();
    while (read(ends[1], &number, 1) == 1) {
        sigset_t asked = only(number);

        send(ends[1], &(bool){sigtimedwait(&asked, NULL, &AT_ONCE) > 0}, 1, MSG_NOSIGNAL);
    }
    _exit(EXIT_SUCCESS);
}

static bool bystander_got(struct bystander bystander, int number)
{
    bool got = false;

    return send(bystander.socket, &(unsigned char){number}, 1, MSG_NOSIGNAL) == 1 &&
           read(bystander.socket, &got, 1) == 1 && got;
}

/* The program gets the launcher's signal mask and actions as they were. */
static pid_t start(char **command_line, const sigset_t *mask, sighandler_t on_child)
{
    unsigned char refusal;
    int ends[2];

    connect_pair(ends);

    pid_t pid = fork_bound();
    if (pid == 0) {
        signal(SIGCHLD, on_child);
        sigprocmask(SIG_SETMASK, mask, NULL);
        refusal = (unsigned char)launch_exec(command_line);
        _exit(write(ends[1], &refusal, 1) < 0);
    }
    close(ends[1]);
    if (read(ends[0], &refusal, 1) == 1)
        exit(refusal);
    close(ends[0]);
    return pid;
}

/* As a container's first process, the launcher inherits orphans too. */
static bool has_ended(struct supervision *supervision)
{
    for (pid_t pid; (pid = waitpid(-1, &supervision->status, WNOHANG)) > 0;) {
        if (pid == supervision->pid)
            return true;
    }
    return false;
}

void supervise_run(char **command_line, struct supervision *supervision)
{
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    sigset_t taken, mask;

    /* Job control stops the launcher with its program, for the shell to see. */
    sigfillset(&taken);
    sigdelset(&taken, SIGTSTP);
    sigdelset(&taken, SIGTTIN);
    sigdelset(&taken, SIGTTOU);
    sigprocmask(SIG_BLOCK, &taken, &mask);

    struct bystander bystander = bystander_start();
    double began_s = clock_seconds();
    supervision->pid = start(command_line, &mask, on_child);
    close_inherited();
    while (!has_ended(supervision)) {
        double wait_s = supervision->look(supervision->context);
        struct timespec wait = {(time_t)wait_s, (long)(1e9 * wait_s) % 1000000000};
        int number = sigtimedwait(&taken, NULL, &wait);

        /* The program may have left the group, as timeout(1) does. */
        if (number > 0 && number != SIGCHLD &&
            (!bystander_got(bystander, number) || getpgid(supervision->pid) != getpgrp()))
            kill(supervision->pid, number);
    }
    supervision->seconds = clock_seconds() - began_s;

    /* Signals stay blocked, so that one which came with the program's end cannot cut the report. */
    close(bystander.socket);
    waitpid(bystander.pid, NULL, 0);
}

int supervise_end_alike(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);

    sigset_t fatal = only(WTERMSIG(status));
    prctl(PR_SET_DUMPABLE, 0); /* our core would overwrite the program's */
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    return 128 + WTERMSIG(status); /* a container's first process cannot signal itself */
}
