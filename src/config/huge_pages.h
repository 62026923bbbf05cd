/* Transparent huge pages for malloc. They cost no memory only in a program that fills what it
 * allocates, as Octave and R do.
 *
 * glibc takes the request from GLIBC_TUNABLES as a program starts, and every descendant inherits
 * that variable. So for `auto` the launcher only leaves an offer in the environment. Octave or R,
 * behind however many scripts, takes it by executing itself again with the tunable, and then
 * removes both from its environment. */
#pragma once

#include "config/value.h"

#define OFFER_VARIABLE "LIFTBLAS_OFFER"

/* For the launcher: changes the environment. Returns false if memory ran out. */
bool huge_pages_export(enum choice choice);

/* For the launcher, just before it executes this file. If that is Octave itself, takes the offer
 * for it: to load Octave's libraries twice takes half as long as all of its start. */
void huge_pages_grant(const char *program);

/* For load time. In Octave or R it may replace the process; elsewhere it changes nothing. */
void huge_pages_take_offer(char **argv);
