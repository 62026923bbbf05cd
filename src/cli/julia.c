/* Julia opens its BLAS by path, where no preload reaches. liftblas.jl redirects its calls. */
#include <fnmatch.h>
#include <stdlib.h>

#include "cli/cli.h"

char *julia_script(void)
{
    return cli_find_installed("liftblas.jl", "../share/liftblas");
}

/* Julia 1.12 fails if --load comes with an option that starts workers. What follows the script is
 * the script's own. */
static bool starts_workers(char **arguments)
{
    for (; *arguments && fnmatch("*.jl", *arguments, 0) != 0; arguments++) {
        if (fnmatch("@(-p|--procs|--machine-file)*", *arguments, FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

char **julia_command_line(char **command_line)
{
    if (strcmp(basename(command_line[0]), "julia") != 0 || starts_workers(command_line + 1))
        return command_line;

    /* juliaup takes a version, such as +1.10, only as the first argument. */
    int head = command_line[1] && *command_line[1] == '+' ? 2 : 1, count = head;
    while (command_line[count])
        count++;

    char **longer = calloc((size_t)count + 3, sizeof *longer);
    if (!longer)
        CLI_FAIL(EXIT_BROKEN, "out of memory");
    memcpy(longer, command_line, (size_t)head * sizeof *longer);
    longer[head] = "--load";
    longer[head + 1] = julia_script();
    memcpy(longer + head + 2, command_line + head, (size_t)(count - head) * sizeof *longer);
    return longer;
}
