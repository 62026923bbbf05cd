/* A short run of a converting scheme on a card: whether it is accurate there, and how fast. The
 * result is stored beside the profile, for each model of card and version of cuBLAS. */
#pragma once

#include "schemes/scheme.h"

enum { TRIAL_MAX_PERCENT = 100000 };

struct trial {
    double speedup; /* over the native scheme, in whole percent */
    bool is_accurate;
    bool is_cut_short; /* it had too little memory for its size */
    bool is_disturbed; /* its times say nothing about the card */
};

/* 1 if the scheme must not be used. */
static inline double trial_gain(const struct trial *trial)
{
    return trial->is_accurate ? max_real(trial->speedup, 1) : 1;
}

/* On the current lease, once the scheme is loaded. Waits for what the lease has queued. */
enum status trial_run(const struct scheme *scheme, struct lease *lease, struct trial *trial);

/* Once cuBLAS is loaded. False if there is no sound file, or if none is written. A trial that was
 * cut short or disturbed never is. */
bool trial_read(const struct scheme *scheme, const struct card *card, struct trial *trial);
bool trial_write(const struct scheme *scheme, const struct card *card, const struct trial *trial);
