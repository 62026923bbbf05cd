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

    if (r.jobu == 'O' && r.jobvt == 'O')
        return STATUS_INVALID;
    call->operands[OPERAND_A].read = r.a;
    call->operands[OPERAND_B].written = r.u;
    call->operands[OPERAND_C].written = r.vt;
    cost_add_svd(&call->cost, r.a, long_vectors, sides > 0);
    if (!is_gesdd(in))
        cost_add_square(&call->cost, PHASE_ROTATIONS, 2 * sides, tall.cols);
    cost_svd_needs(call, r.a);
    return contract_screen(call, (struct workspace){.work = least})
               ?: sides > 0 ? contract_unless_tiny(tall.rows)
                            : STATUS_OK;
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

static void run(struct job *job, const struct call *call)
{
    const struct args *in = call->in;
    struct request r = request(in);
    bool wide = r.a.rows < r.a.cols;
    struct matrix a = dense_upload(job, r.a);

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
static void normalize(const struct call *call)
{
    struct request r = request(call->in);
    struct matrix v = matrix_adjoint(r.vt);

    signs_fix_on_host(v.cols > 0 ? v : r.u, v.cols > 0 ? r.u : v, min_int(r.a.rows, r.a.cols));
}

static bool check(const struct result *result)
{
    struct matrix u = request(result->in).u, v = matrix_adjoint(request(result->in).vt);
    struct factor a = factor_plain(result->a.before);
    struct factor s =
        factor_of(FORM_DIAGONAL, contract_vector(result->in, ARG_S, type_real(a.m.type),
                                                 min_int(a.m.rows, a.m.cols)));
    struct range shared = dense_first(s.m.rows);

    if (!svd_values_hold(result, s.m) || !result_is_orthonormal(result, u) ||
        !result_is_orthonormal(result, v))
        return false;

    double norm = matrix_load(s.m, 0, 0).re;
    if (u.cols > 0 && v.cols > 0) {
        struct identity is =
            identity_spectral(a, matrix_cols(u, shared), s.m, matrix_cols(v, shared));

        return probe_normwise(&result->probe, norm, is);
    }
    if (u.cols == 0 && v.cols == 0)
        return true;

    /* One side alone: v' a' a v = s^2, or the same for u and a'. */
    struct factor q = factor_plain(matrix_cols(v.cols > 0 ? v : u, shared));
    a = v.cols > 0 ? a : factor_adjoint(a);
    return result_is_equal(result, norm * norm, s.m.rows, TERM(s, s),
                           TERM(factor_adjoint(q), factor_adjoint(a), a, q));
}

const struct routine gesvd_routine = {decode, {&job_method}, run, check, .normalize = normalize};
