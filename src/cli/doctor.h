/* `liftblas doctor`. Findings go to stdout, a line each, with control characters escaped. */
#pragma once

#include "config/config.h"

int doctor_run(struct config *config, char **operands);

void doctor_say(const char *topic, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Says what is wrong and how to mend it, and makes the exit status non-zero. */
void doctor_problem(const char *remedy, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Prints the count of problems, and returns the exit status. */
int doctor_conclude(void);

void doctor_machine(const struct settings *settings);

/* Exits if the program cannot be run. */
void doctor_program(char **command_line);

/* What a file on disk has to do with the routines that liftblas exports. */
struct elf_traits {
    bool is_static;  /* a program that the dynamic linker never sees */
    bool imports;    /* calls one through the dynamic linker */
    bool exports;    /* offers one to the dynamic linker */
    bool holds_gemm; /* has a gemm's code, exported or not */
};

/* All false for a file that cannot be read, or is not 64-bit ELF. */
struct elf_traits doctor_inspect(const char *path);
