/* What a right result satisfies, as equations between products of matrices. The matrices may be on
 * a card, where lapack/residual.h tests an identity, or on the host, where verify/probe.h does. */
#pragma once

#include "base/matrix.h"

enum form {
    FORM_NONE,
    FORM_PLAIN,     /* m, with zeros outside its shape */
    FORM_UNIT,      /* the same, with ones on the diagonal */
    FORM_SYMMETRIC, /* m's triangle and its mirror image */
    FORM_HERMITIAN, /* likewise; the diagonal's imaginary parts are not read */
    FORM_PRODUCT,   /* the triangle `part` of m times `extra` */
    FORM_IMAGE,     /* m has been overwritten, and `extra` is its product with the probes */
    FORM_DIAGONAL,  /* diag(m), on the host; `extra` may hold the imaginary parts of geev's pairs */
    FORM_PIVOTS,    /* the P of m = P L U, from `pivots` on the host */
    FORM_REFLECTORS, /* the Q that geqrf leaves in m, with tau in `extra`; see `offset` */
    FORM_ORDER,      /* the P of m P = Q R, from `pivots` on the host, which are column numbers */
    FORM_LDL,        /* the product that sytrf leaves in m's triangle, with `pivots`; host only */
};

/* LAPACK's row numbers, counted from 1. */
struct pivots {
    const void *rows;
    int int_bytes;
};

struct factor {
    enum form form;
    struct matrix m, extra;
    enum shape part;
    struct pivots pivots;
    bool adjoint;   /* for the forms from FORM_DIAGONAL on, whose views do not turn */
    bool times_tau; /* each reflector is stored so, as in LINPACK */
    bool hermitian; /* the factors are hetrf's */
    int64_t offset; /* Q acts on the rows from here on, and leaves the others alone */
};

enum { TERM_FACTORS = 4, IDENTITY_TERMS = 3 };

/* A scalar times a product. With a scalar of zero, the factors are not read. */
struct term {
    struct scalar times;
    struct factor factors[TERM_FACTORS];
};

#define TERM(...) ((struct term){SCALAR(1), {__VA_ARGS__}})
#define TERM_ONE TERM({.form = FORM_NONE})

/* left = the sum of `right`, on rows x cols, after sums of up to `depth` rounded terms. */
struct identity {
    int64_t rows, cols, depth;
    struct term left, right[IDENTITY_TERMS];
};

static inline struct factor factor_of(enum form form, struct matrix m)
{
    return (struct factor){.form = form, .m = m};
}

static inline struct factor factor_plain(struct matrix m)
{
    return factor_of(FORM_PLAIN, m);
}

struct factor factor_adjoint(struct factor f);

/* The row, counted from 0, that step j exchanges with row j. */
int64_t factor_pivot(const struct factor *f, int64_t j);

/* Whether each step exchanges its row with one that is not above it, as getrf's do. */
bool factor_pivots_valid(const struct factor *f);

/* U of an LU factorization, or R of a QR factorization. */
struct matrix factors_upper(struct matrix factors);

/* P L U, and L L' for either triangle. */
struct term term_lu(struct matrix factors, struct pivots pivots);
struct term term_cholesky(struct matrix t);

/* The same identity between the adjoints. */
struct identity identity_adjoint(struct identity identity);

struct identity identity_lu(struct factor a, struct matrix factors, struct pivots pivots);
struct identity identity_cholesky(struct factor a, struct matrix t);
struct identity identity_qr(struct factor a, struct matrix factors, struct matrix tau);

/* b = op(a) x, where `a` has up to three factors, and `op` is 'N', 'T' or 'C'. */
struct identity identity_solution(struct factor b, char op, struct term a, struct matrix x);

/* q' q = I */
struct identity identity_orthonormal(struct matrix q);

/* c = a x + x b */
struct identity identity_sylvester(struct factor c, struct factor a, struct matrix x,
                                   struct factor b);

/* a v = v w */
struct identity identity_invariant(struct factor a, struct matrix v, struct factor w);

/* a = u diag(values) v' */
struct identity identity_spectral(struct factor a, struct matrix u, struct matrix values,
                                  struct matrix v);
