#include <stdlib.h>

#include "config/file.h"
#include "config/path.h"
#include "config/store.h"
#include "model/profile.h"
#include "schemes/trial.h"

#define BEFORE_PERCENT "speed_percent = "
#define AFTER_PERCENT(accurate) "\naccurate = " #accurate "\nend\n"

static bool find_path(const struct scheme *scheme, const struct card *card, char *path)
{
    char file[160];

    snprintf(file, sizeof file, "%s-cublas%d.%s", profile_card_for(&card->properties).name,
             cuda_blas_version(), scheme->name);
    return path_in_xdg("XDG_CACHE_HOME", "/.cache", file, path);
}

static bool parse(const char *text, struct trial *trial)
{
    char *rest = NULL;

    if (strncmp(text, BEFORE_PERCENT, strlen(BEFORE_PERCENT)) != 0)
        return false;

    long percent = strtol(text + strlen(BEFORE_PERCENT), &rest, 10);
    *trial = (struct trial){(double)percent / 100, .is_accurate = !strcmp(rest, AFTER_PERCENT(1))};
    return percent > 0 && percent <= TRIAL_MAX_PERCENT &&
           (trial->is_accurate || !strcmp(rest, AFTER_PERCENT(0)));
}

bool trial_read(const struct scheme *scheme, const struct card *card, struct trial *trial)
{
    char path[PATH_MAX];
    const char *cause;
    char *text = find_path(scheme, card, path) ? file_read(path, &cause) : NULL;
    bool is_sound = text && parse(text, trial);

    free(text);
    return is_sound;
}

static void print(const void *context, FILE *out)
{
    const struct trial *trial = context;

    fprintf(out, BEFORE_PERCENT "%d%s", (int)(100 * trial->speedup + 0.5),
            trial->is_accurate ? AFTER_PERCENT(1) : AFTER_PERCENT(0));
}

bool trial_write(const struct scheme *scheme, const struct card *card, const struct trial *trial)
{
    char path[PATH_MAX];

    return !trial->is_cut_short && !trial->is_disturbed && find_path(scheme, card, path) &&
           store_file(path, print, trial);
}
