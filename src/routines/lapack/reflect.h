/* Products with Householder reflectors on the device, by cuBLAS alone. */
#pragma once

#include "pipeline/job.h"

/* Q = H(1) ... H(k), where H(j) = I - tau(j) v v', and v is 1 in row j and column j of `v` below
 * it. Nothing else of `v` is read. With an empty tau, Q is the identity. */
struct reflectors {
    struct matrix v, tau;
};

/* They are applied in blocks of at most so many, for which there must be room twice. */
enum { REFLECT_WIDTH = 512 };

/* c = Q c, or Q' c, for a storage view. */
void reflect(struct job *job, struct reflectors q, bool adjoint, struct matrix c);

/* c = Q c, with STATUS_INACCURATE if a reflector is not unitary. */
void reflect_checked(struct job *job, struct reflectors q, struct matrix c);

/* Overwrites q.v, which is zero on and above its diagonal and beyond the reflectors, with as many
 * columns of Q. */
void reflect_form(struct job *job, struct reflectors q);

/* The upper triangles T, side by side, for which so many reflectors multiply to I - V T V'. */
struct matrix reflect_triangles(struct job *job, struct reflectors q, int64_t width);
