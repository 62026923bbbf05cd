/* Common cards, described from NVIDIA's published figures, for a machine that has none. */
#pragma once

#include "model/model.h"

enum { NAMED_CARDS = 6 };

const char *named_card_name(int card);
struct gpu_rates named_card_rates(int card, int copy_threads);
