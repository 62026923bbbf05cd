# Julia's LinearAlgebra, against products that use no BLAS.
using LinearAlgebra

const n = 40
by_hand(A, B) = dropdims(sum(A .* reshape(B, 1, size(B)...); dims=2); dims=2)
near(A, B) = maximum(abs, A - B) <= 30n * eps() * maximum(abs, B)

A = [sin(i * j + i) + n * (i == j) for i in 1:n, j in 1:n]
X = [cos(i * j + j) for i in 1:n, j in 1:n]
S = by_hand(Matrix(A'), A)
@assert near(A * X, by_hand(A, X))
@assert near((im * A) * (im * X), -by_hand(A, X))
@assert near(A' * A, S)
@assert near(A \ by_hand(A, X), X)
@assert near(cholesky(Symmetric(S)) \ by_hand(S, X), X)
U, s, V = svd(A)
@assert near(by_hand(U .* s', Matrix(V')), A)
@assert near(A * X[:, 1], by_hand(A, X)[:, 1])

BLAS.set_num_threads(1)
@assert BLAS.get_num_threads() == 1
mapped = filter(contains("libopenblas"), readlines("/proc/self/maps"))
println(join(unique(basename.(mapped))))
println("right")
