/* What the files of the liftblas program share. */
#pragma once

#include "config/config.h"

#define ASAN_ANY_ORDER "verify_asan_link_order=0"

/* The last three are those of env(1). */
enum { EXIT_USAGE = 2, EXIT_BROKEN = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

struct command {
    const char *name, *operands, *summary;
    /* `config` holds the defaults and the flags, and is yet to be loaded. `operands` ends in NULL.
     * Returns the exit status. */
    int (*run)(struct config *config, char **operands);
};

/* Prints "liftblas: " and one line on stderr, with control characters escaped. */
void cli_complain(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Exits with `status` after such a line. */
#define CLI_FAIL(status, ...) (cli_complain(__VA_ARGS__), exit(status))

/* setenv and asprintf, which exit when memory runs out. */
void cli_setenv(const char *name, const char *value);
char *cli_format(const char *format, ...) __attribute__((format(printf, 1, 2), returns_nonnull));

/* The real path of a file beside the executable, or else in `place` from there. Exits if there is
 * none. The caller frees it. */
char *cli_find_installed(const char *file, const char *place);

/* Takes the options at the head of `arguments` into `config`, and returns the rest, which may start
 * with "--", --help or --version. Exits on an unknown option. */
char **options_parse(struct config *config, char **arguments);
void options_print_help(void);

/* Adds the library to LD_PRELOAD. Exits if it cannot. */
void preload_add(void);

/* The path of liftblas.jl, for the caller to free; and a command line that loads it, if the program
 * is Julia. */
char *julia_script(void);
char **julia_command_line(char **command_line);

/* Puts a loaded config, the preload and their options into the environment, for children. */
void launch_prepare(const struct config *config);

/* Replaces the process, or says why not and returns the exit status. */
int launch_exec(char **command_line);

/* The first file of this name on PATH that access() allows, or NULL. The caller frees it. */
char *launch_search_path(const char *program, int access_mode);

/* Where a value came from, in words. The caller frees it. */
char *show_source(const struct config *config, struct key key, struct origin origin);

int launch_run(struct config *config, char **operands);
int show_run(struct config *config, char **operands);
