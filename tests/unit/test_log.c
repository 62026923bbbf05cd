/* The log is configured once in a process, so each scene plays in a child, in a folder of its own,
 * with stdout and stderr going to the files "out" and "err". */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"

enum { WRITERS = 8, LINES_EACH = 200 };

static char folder[PATH_MAX];

static int enter_folder(void **state)
{
    (void)state;
    snprintf(folder, sizeof(folder), "%s/liftblas-log-XXXXXX", P_tmpdir);
    return !mkdtemp(folder) || chdir(folder);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(void **state)
{
    (void)state;
    return chdir("/") || nftw(folder, remove_entry, 2, FTW_DEPTH | FTW_PHYS);
}

static int open_to_append(const char *name)
{
    return open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);
}

static pid_t start(enum log_level level, const char *path, void (*scene)(void))
{
    fflush(NULL);

    pid_t child = fork();
    if (child)
        return child;
    alarm(20);
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_DFL);
    dup2(open_to_append("out"), STDOUT_FILENO);
    dup2(open_to_append("err"), STDERR_FILENO);
    log_configure(level, path);
    scene();
    _exit(0);
}

static void finish(pid_t child)
{
    int status;

    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void play(enum log_level level, const char *path, void (*scene)(void))
{
    finish(start(level, path, scene));
}

/* The file's lines without their prefixes, which each must have. */
static const char *messages(const char *name)
{
    static char text[1 << 17];
    FILE *file = fopen(name, "r");
    char line[2048], *end = text;

    assert_non_null(file);
    for (*end = '\0'; fgets(line, sizeof(line), file);) {
        int prefix = 0;

        sscanf(line, "liftblas[%*d]: %n", &prefix);
        assert_true(prefix > 0 && strchr(line, '\n'));
        end = stpcpy(end, line + prefix);
    }
    fclose(file);
    return text;
}

static int count_of(const char *text, const char *part)
{
    int count = 0;

    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

static void say_both(void)
{
    errno = EDOM;
    log_warn("warning %d", 1);
    log_trace("trace %.1f", 2.5);
    if (errno != EDOM)
        _exit(1);
}

static void the_level_and_the_path_are_obeyed(void **state)
{
    (void)state;
    play(LOG_OFF, "log", say_both);
    assert_int_equal(access("log", F_OK), -1);
    play(LOG_WARN, "", say_both);
    play(LOG_TRACE, LOG_STDOUT, say_both);
    play(LOG_WARN, "log", say_both);
    play(LOG_WARN, "log", say_both);
    assert_string_equal(messages("err"), "warning 1\n");
    assert_string_equal(messages("out"), "warning 1\ntrace 2.5\n");
    assert_string_equal(messages("log"), "warning 1\nwarning 1\n");
}

static void say_odd_text(void)
{
    log_warn("%s", "a\nliftblas[1]: b\x1b é");
    log_warn("%05000d", 1);
}

static void a_message_is_one_line_whatever_it_holds(void **state)
{
    (void)state;
    play(LOG_WARN, "", say_odd_text);

    const char *text = messages("err");
    assert_ptr_equal(strstr(text, "a\\x0aliftblas[1]: b\\x1b é\n"), text);
    assert_int_equal(count_of(text, "\n"), 2);
    assert_int_equal(count_of(text, "0...\n"), 1);
}

static void say_much(void)
{
    for (int i = 0; i < LINES_EACH; i++)
        log_warn("<the same again>");
}

static void warnings_are_capped(void **state)
{
    (void)state;
    play(LOG_WARN, "", say_much);
    assert_int_equal(count_of(messages("err"), "<the same again>\n"), LOG_WARNINGS_MAX);
    assert_int_equal(count_of(messages("err"), "no more warnings"), 1);
}

static void processes_share_a_file_in_whole_lines(void **state)
{
    pid_t children[WRITERS];

    (void)state;
    for (int i = 0; i < WRITERS; i++)
        children[i] = start(LOG_TRACE, "log", say_much);
    for (int i = 0; i < WRITERS; i++)
        finish(children[i]);
    assert_int_equal(count_of(messages("log"), "<the same again>\n"), WRITERS * LINES_EACH);
}

static void an_unwritable_file_costs_one_line_and_the_trace(void **state)
{
    static const char *const paths[] = {"missing/log", ".", "fifo", "/dev/full"};

    (void)state;
    assert_int_equal(mkfifo("fifo", 0600), 0);
    for (size_t i = 0; i < sizeof(paths) / sizeof(*paths); i++) {
        remove("err");
        play(LOG_TRACE, paths[i], say_both);
        assert_non_null(strstr(messages("err"), "warning 1\ncannot write to log_file"));
        assert_int_equal(count_of(messages("err"), "\n"), 2);
    }
}

static void say_into_a_closed_pipe(void)
{
    int ends[2];

    if (pipe(ends))
        _exit(1);
    dup2(ends[1], STDERR_FILENO);
    close(ends[0]);
    say_both();
}

static void say_past_the_size_limit(void)
{
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, 0});
    say_both();
}

static void a_failed_write_raises_no_signal(void **state)
{
    (void)state;
    play(LOG_TRACE, "", say_into_a_closed_pipe);
    play(LOG_TRACE, "log", say_past_the_size_limit);
    assert_string_equal(messages("log"), "");
}

static void say_around_reused_descriptors(void)
{
    log_warn("before");
    for (int fd = STDERR_FILENO; fd < 32; fd++)
        close(fd);
    for (int fd = STDERR_FILENO; fd < 32; fd++)
        open("data", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    log_warn("after");
}

static void a_reused_descriptor_gets_no_message(void **state)
{
    (void)state;
    play(LOG_WARN, "log", say_around_reused_descriptors);
    play(LOG_WARN, "", say_around_reused_descriptors);
    assert_string_equal(messages("log"), "before\nafter\n");
    assert_string_equal(messages("err"), "before\n");
    assert_string_equal(messages("data"), "");
}

static void *say_both_when_cancelled(void *unused)
{
    pthread_cancel(pthread_self());
    say_both();
    return unused;
}

static void say_from_a_small_cancelled_thread(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    if (!pthread_create(&thread, &attributes, say_both_when_cancelled, NULL))
        pthread_join(thread, NULL);
}

static void logging_needs_little_stack_and_is_no_cancellation_point(void **state)
{
    (void)state;
    play(LOG_TRACE, "log", say_from_a_small_cancelled_thread);
    assert_string_equal(messages("log"), "warning 1\ntrace 2.5\n");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(the_level_and_the_path_are_obeyed),
        IN_FOLDER(a_message_is_one_line_whatever_it_holds),
        IN_FOLDER(warnings_are_capped),
        IN_FOLDER(processes_share_a_file_in_whole_lines),
        IN_FOLDER(an_unwritable_file_costs_one_line_and_the_trace),
        IN_FOLDER(a_failed_write_raises_no_signal),
        IN_FOLDER(a_reused_descriptor_gets_no_message),
        IN_FOLDER(logging_needs_little_stack_and_is_no_cancellation_point),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
