/* Merges the layers into settings, and remembers where each value came from.
 *
 * A higher layer wins, and among files the nearer, even with a general key against a narrow one.
 * Within a layer or a file the narrower key wins, and then the later. The order in which layers are
 * read does not matter. */
#pragma once

#include "config/file.h"
#include "config/key.h"

/* The launcher puts here the files whose warnings it has printed, as ":PATH:PATH:". */
#define WARNED_VARIABLE "LIFTBLAS_WARNED"

/* And here the path of the memory in which it collects the report. */
#define LEDGER_VARIABLE "LIFTBLAS_LEDGER"

enum { CONFIG_ERRORS_TOLD = 10, CONFIG_MESSAGE_BYTES = 768 };

enum layer {
    LAYER_DEFAULT,
    LAYER_NVBLAS, /* implied by any file's being an NVBLAS one */
    LAYER_FILE,
    LAYER_VARIABLE,
    LAYER_FLAG,
};

enum severity {
    SEVERITY_NOTE,    /* something harmless has no effect */
    SEVERITY_WARNING, /* a file, or part of it, was set aside */
    SEVERITY_ERROR,   /* an unknown key or a bad value, which changed nothing */
};

struct origin {
    uint8_t layer, depth;
    uint8_t file; /* its index in config->files, for LAYER_FILE */
    int line;
};

/* Too large for a thread's stack. */
struct config {
    struct settings values;
    struct config_files files;
    int reading; /* the index of the file that is being parsed */
    int errors;
    char warnings[FILES_MAX][CONFIG_MESSAGE_BYTES]; /* at most one for each file, or empty */
    void (*tell)(enum severity severity, const char *text);
    struct origin origins[SETTING_COUNT][ROUTINE_COUNT * TYPE_COUNT];
    _Alignas(int64_t) char parsed[PATH_MAX];
};

/* Sets the defaults. `tell`, unless NULL, gets each problem as one message that quotes the user's
 * text unescaped; of the errors, only the first CONFIG_ERRORS_TOLD and a count of the rest. */
void config_init(struct config *config, void (*tell)(enum severity severity, const char *text));

/* Takes one value. `name` is the key as the user wrote it. */
void config_assign(struct config *config, struct key key, struct origin origin, const char *name,
                   const char *text);

/* Takes the lines of the file at config->reading from `text`, which it overwrites. */
void config_parse(struct config *config, char *text);

/* Takes the variables and the config files. */
void config_load(struct config *config);

/* Configures the log from a loaded config, which must stay as it is, and logs its warnings unless a
 * launcher has done so. */
void config_start_log(const struct config *config);

/* If this very key decides any value, prints it into VALUE_TEXT_BYTES at `text` and returns its
 * origin. Otherwise returns NULL. */
const struct origin *config_in_force(const struct config *config, struct key key, char *text);
