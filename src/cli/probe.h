/* Calls that doctor and tune make through the library's own code. Where a status is not STATUS_OK,
 * cuda_last_error names the cause. */
#pragma once

#include "abi/binding.h"
#include "config/config.h"
#include "pipeline/job.h"
#include "runtime/lease.h"

/* Gives a setting this value as a flag would, before the config is loaded. */
void probe_force(struct config *config, enum setting_id setting, const char *value);

/* Binds a routine to cpu_blas, or else to the system's library. False if neither has it. */
bool probe_bind(const struct signature *signature, struct binding *binding);

/* An n x n matrix of zeros in pageable memory, which starts untouched. */
struct matrix probe_matrix(enum type type, int64_t n);
void probe_free(struct matrix m);

/* Starts the driver, and picks the cards that the settings name. */
enum status probe_cards(struct cards **cards);

/* c = a b, from and to host memory, on this card alone. */
enum status probe_multiply(struct card *card, struct matrix a, struct matrix b, struct matrix c);

enum status probe_job(struct card *card, void (*body)(struct job *job, const void *context),
                      const void *context);
