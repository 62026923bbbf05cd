#include <stdio.h>
#include <stdlib.h>

#include "base/arith.h"
#include "cli/cli.h"
#include "cli/doctor.h"
#include "cli/tune.h"

/* The first runs when no other is named. */
static const struct command commands[] = {
    {"[--]", "PROGRAM [ARGS...]", "run a program with liftblas preloaded", launch_run},
    {"config", "", "show each setting, its value and where that came from", show_run},
    {"doctor", "[PROGRAM [ARGS...]]",
     "check this machine, or whether a program's BLAS calls can be intercepted", doctor_run},
    {"tune", "", "measure this machine, store its profile, and show where the GPU wins", tune_run},
};

static int print_help(void)
{
    printf("Runs a program's large BLAS and LAPACK calls on the GPU.\n\nUsage:\n");
    for (const struct command *c = commands; c < commands + COUNT_OF(commands); c++)
        printf("  liftblas [OPTIONS] %s%s%s\n      %s\n", c->name, *c->operands ? " " : "",
               c->operands, c->summary);
    printf("  liftblas --help | --version\n\n");
    options_print_help();
    return EXIT_SUCCESS;
}

static const struct command *find_command(const char *name)
{
    for (int i = 1; name && i < COUNT_OF(commands); i++)
        if (!strcmp(name, commands[i].name))
            return &commands[i];
    return commands;
}

static void tell_error(enum severity severity, const char *text)
{
    if (severity == SEVERITY_ERROR)
        cli_complain("%s", text);
}

static int run(char **arguments)
{
    static struct config config;

    config_init(&config, tell_error);
    arguments = options_parse(&config, arguments);

    const struct command *command = find_command(*arguments);
    if (command != commands)
        arguments = options_parse(&config, arguments + 1);

    const char *next = *arguments ? *arguments : "";
    if (!strcmp(next, "--help") || !strcmp(next, "-h") || !strcmp(next, "help"))
        return print_help();
    if (!strcmp(next, "--version"))
        return puts("liftblas " LIFTBLAS_VERSION) < 0;
    if (!strcmp(next, "--"))
        arguments++;
    else if (*next == '-')
        CLI_FAIL(EXIT_USAGE, "unknown option %s: %s", next, key_advice(KEY_UNKNOWN));
    if (*arguments && !*command->operands)
        CLI_FAIL(EXIT_USAGE, "%s takes only options, not \"%s\"", command->name, *arguments);
    return config.errors ? EXIT_USAGE : command->run(&config, arguments);
}

int main(int argc, char **argv)
{
    int status = run(argv + (argc > 0));

    if (fflush(stdout) || ferror(stdout))
        CLI_FAIL(EXIT_FAILURE, "cannot write the output: %m");
    return status;
}
