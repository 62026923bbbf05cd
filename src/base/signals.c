/* To learn which signals have handlers takes a system call for each, and the answer can change at
 * any time. So a caller blocks them all, and a watcher asks only about those that are pending. */
#include "base/signals.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/sysfile.h"
#include "base/workers.h"

enum { LOOK_EVERY_US = 20000, IDLE_LOOKS = 100 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct deferral *deferrals;
static int looks_left; /* before the watcher ends; 0 if there is none */

/* sigpending shows only the signals for the whole process and for the thread that asks. */
static uint64_t pending_for(pid_t thread)
{
    char folder[48], text[4096];

    snprintf(folder, sizeof folder, "/proc/self/task/%d/", thread);
    sysfile_read(folder, "status", text, sizeof text);
    return (uint64_t)sysfile_field(text, "SigPnd:", 16, 0);
}

static void take(int number, bool is_for_process)
{
    sigset_t only;

    sigemptyset(&only);
    sigaddset(&only, number);
    if (!is_for_process)
        raise(number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    pthread_sigmask(SIG_BLOCK, &only, NULL);
}

/* A default action is the same whichever thread takes the signal. */
static void take_unhandled(const struct deferral *deferral)
{
    uint64_t for_thread = pending_for(deferral->thread);
    sigset_t for_process;

    sigpending(&for_process);
    for (int number = 1; number < NSIG; number++) {
        bool is_for_process = sigismember(&for_process, number) == 1;
        struct sigaction action;

        if ((is_for_process || for_thread >> (number - 1) & 1) &&
            !sigismember(&deferral->own_mask, number) && sigaction(number, NULL, &action) == 0 &&
            action.sa_handler == SIG_DFL)
            take(number, is_for_process);
    }
}

static void *watch(void *unused)
{
    for (bool goes_on = true; goes_on;) {
        usleep(LOOK_EVERY_US);
        pthread_mutex_lock(&lock);
        for (struct deferral *deferral = deferrals; deferral; deferral = deferral->next) {
            /* A short call is over before it would be kept waiting by a look. */
            if (deferral->was_seen)
                take_unhandled(deferral);
            deferral->was_seen = true;
        }
        goes_on = deferrals || --looks_left > 0;
        pthread_mutex_unlock(&lock);
    }
    return unused;
}

void signals_defer(struct deferral *deferral)
{
    *deferral = (struct deferral){.thread = (pid_t)syscall(SYS_gettid)};
    thread_block_signals(&deferral->own_mask);
    pthread_mutex_lock(&lock);
    deferral->next = deferrals;
    deferrals = deferral;
    if (looks_left > 0 || thread_start(NULL, watch, NULL))
        looks_left = IDLE_LOOKS;
    pthread_mutex_unlock(&lock);
}

void signals_resume(struct deferral *deferral)
{
    struct deferral **link = &deferrals;

    pthread_mutex_lock(&lock);
    while (*link != deferral)
        link = &(*link)->next;
    *link = deferral->next;
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &deferral->own_mask, NULL);
}

struct shield signals_shield(void)
{
    struct shield shield;

    thread_block_signals(&shield.mask);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shield.cancel_state);
    return shield;
}

void signals_release(const struct shield *shield)
{
    pthread_setcancelstate(shield->cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &shield->mask, NULL);
}
