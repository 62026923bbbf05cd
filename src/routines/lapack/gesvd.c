/* gesvd and gesdd. A wide matrix is adjoined and a tall one reduced by QR, which leaves a square.
 */
#include "routines/lapack/check.h"
#include "routines/lapack/contract.h"
#include "routines/lapack/cost.h"
#include "routines/lapack/dense.h"
#include "routines/lapack/qr.h"
#include "routines/lapack/scales.h"
#include "routines/lapack/signs.h"
#include "routines/lapack/svd.h"

/* The call in gesvd's terms. u and vt are where the vectors go, and empty if they are not wanted.
 */
struct request {
    char jobu, jobvt;
    struct matrix a, u, vt;
    bool valid;
};

static bool is_gesdd(const struct args *in)
{
    return arg_has(in, ARG_JOBZ);
}

static int64_t vector_count(char job, int64_t all, int64_t some)
{
    if (job == 'N')
        return 0;
    return job == 'A' ? all : some;
}

static struct request request(const struct args *in)
{
    int64_t m = arg_int(in, ARG_M);
    int64_t n = arg_int(in, ARG_N);
    struct request r = {
        .jobu = arg_flag(in, is_gesdd(in) ? ARG_JOBZ : ARG_JOBU),
        .jobvt = arg_flag(in, is_gesdd(in) ? ARG_JOBZ : ARG_JOBVT),
        .a = arg_matrix(in, ARG_A, m, n),
    };

    /* gesdd's O puts into a whichever vectors fit there. */
    if (is_gesdd(in) && r.jobu == 'O')
        *(m >= n ? &r.jobvt : &r.jobu) = 'S';
    r.u = arg_matrix(in, r.jobu == 'O' ? ARG_A : ARG_U, r.jobu == 'N' ? 0 : m,
                     vector_count(r.jobu, m, min_int(m, n)));
    r.vt =
        arg_matrix(in, r.jobvt == 'O' ? ARG_A : ARG_VT, vector_count(r.jobvt, n, min_int(m, n)), n);
    r.valid = arg_flag_in(in, ARG_JOBZ, "ASON") && arg_flag_in(in, ARG_JOBU, "ASON") &&
              arg_flag_in(in, ARG_JOBVT, "ASON") && !(r.jobu == 'O' && r.jobvt == 'O') &&
              matrix_valid(r.a) && matrix_valid(r.u) && matrix_valid(r.vt) &&
              arg_int(in, ARG_LDU) >= 1 && arg_int(in, ARG_LDVT) >= 1;
    return r;
}

/* Here and below m >= n, and `job` is that of the longer side. */
static double gesvd_workspace(bool complex, double m, double n, char job)
{
    if (job == 'N' && contract_is_tall(m, n, 8, 5))
        return (complex ? 3 : 5) * n;
    return complex ? 2 * n + m : max_real(3 * n + m, 5 * n);
}

static double gesdd_workspace(bool complex, double m, double n, char job)
{
    double bidiagonal = job == 'N' ? 7 * n : 3 * n * n + 4 * n;
    double copy = job == 'O' ? n * n : 0;

    if (!(complex ? contract_is_tall(m, n, 17, 9) : contract_is_tall(m, n, 11, 6)))
        return complex ? 2 * n + m + copy : 3 * n + max_real(m, bidiagonal + copy);
    if (job == 'N')
        return complex ? 3 * n : bidiagonal + n;
    return n * n + copy + max_real(3 * n + (complex ? 0 : bidiagonal), job == 'A' ? n + m : 0);
}

static enum status decode(const struct args *in, struct call *call)
{
    struct request r = request(in);
    struct matrix tall = qr_tall(r.a);
    int64_t long_vectors = tall.trans ? r.vt.rows : r.u.cols;
    int sides = !matrix_is_empty(r.u) + !matrix_is_empty(r.vt);
    double least = (is_gesdd(in) ? gesdd_workspace : gesvd_workspace)(
        type_is_complex(in->type), (double)tall.rows, (double)tall.cols,
        (char)(tall.trans ? r.jobvt : r.jobu));
    enum status status = contract_screen(in, r.valid, (struct workspace){.work = least});

    if (status != STATUS_OK)
        return status;
    if (sides > 0 && tall.rows <= CONTRACT_CPU_ORDER)
        return STATUS_SMALL;
    cost_start(&call->cost, matrix_bytes(r.a), matrix_bytes(r.u) + matrix_bytes(r.vt));
    cost_add_svd(&call->cost, r.a, long_vectors, sides > 0);
    if (!is_gesdd(in))
        cost_add(&call->cost, PHASE_ROTATIONS, r.a.type, cost_cube(tall.cols) * 2 * sides);
    cost_svd_needs(call, r.a);
    return STATUS_OK;
}

/* The first `count` columns of Q diag(u, I). */
static struct matrix long_vectors(struct job *job, struct reflectors qr, struct matrix u,
                                  int64_t count)
{
    if (matrix_is_empty(qr.tau) || count == 0)
        return u;

    struct matrix c = dense_identity(job, u.type, qr.v.rows, count);
    job_copy(job, u, matrix_block(c, dense_first(u.rows), dense_first(u.cols)));
    reflect(job, qr, false, c);
    return c;
}

static void announce(struct job *job, char letter, struct matrix host)
{
    if (letter == 'O')
        job_keep(job, host);
    else if (letter != 'N')
        job_expect(job, host);
}

static void run(struct job *job, const struct args *in)
{
    struct request r = request(in);
    bool wide = r.a.rows < r.a.cols;
    struct matrix a = dense_upload(job, r.a);

    announce(job, r.jobu, r.u);
    announce(job, r.jobvt, r.vt);
    check_moderate(job, a);

    struct matrix tall = dense_stored(job, qr_tall(a)), sample = scales_sample(job, tall);
    struct reflectors qr = qr_reduce(job, tall);
    struct svd svd = svd_square(job, qr_square(job, qr), sample, r.jobu != 'N' || r.jobvt != 'N');
    struct matrix longer = long_vectors(job, qr, svd.u, wide ? r.vt.rows : r.u.cols);
    struct matrix u = matrix_cols(wide ? svd.v : longer, dense_first(r.u.cols));
    struct matrix v = matrix_cols(wide ? longer : svd.v, dense_first(r.vt.rows));

    signs_fix(job, v.cols > 0 ? v : u, v.cols > 0 ? u : v, tall.cols);
    dense_commit(job, u, r.u);
    dense_commit(job, matrix_adjoint(v), r.vt);
    if (job_ok(job))
        contract_write_vector(in, ARG_S, svd.values);
    contract_succeed(job, in, (struct workspace){0});
}

/* The right vectors decide, if they are wanted. */
static void normalize(const struct args *in)
{
    struct request r = request(in);
    struct matrix v = matrix_adjoint(r.vt);

    signs_fix_on_host(v.cols > 0 ? v : r.u, v.cols > 0 ? r.u : v, min_int(r.a.rows, r.a.cols));
}

const struct family gesvd_family = {decode, run, .normalize = normalize};
