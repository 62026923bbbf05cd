/* The cards that this process uses. Only a thread that is inside a session may touch them. */
#pragma once

#include "config/settings.h"
#include "model/model.h"
#include "pipeline/device.h"

struct member {
    struct device device;
    struct gpu_rates rates;
    bool has_served; /* in a plan. Unlike `device.open`, this does not depend on `warm`'s thread. */
};

struct fleet {
    int count;
    struct member *members;
    int copy_threads;
};

/* Starts the driver and picks the cards by the settings and the MPI rank. Opens none of them. */
enum status fleet_discover(const struct settings *settings, struct fleet *fleet);

/* The members that are not lost, the fastest in this type first. Returns how many. */
int fleet_rank(const struct fleet *fleet, enum type type, struct member **ranked);

int fleet_copy_threads(const struct settings *settings);
