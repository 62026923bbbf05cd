# Follows the Ruby recipe, which opens `blas` and `lapacke`.
INT, REAL, POINTER = Fiddle::TYPE_INT, Fiddle::TYPE_DOUBLE, Fiddle::TYPE_VOIDP
ROW_MAJOR, PLAIN, N = 101, 111, 24

def call(library, name, result, *arguments)
  types = arguments.map { |x| { Integer => INT, Float => REAL, String => POINTER }[x.class] }
  Fiddle::Function.new(library[name], types, result).call(*arguments)
end

def pack(rows) = rows.flatten.pack("d*")

a = Array.new(N) { |i| Array.new(N) { |j| i == j ? 200 : (i + 2 * j) % 7 } }
x = Array.new(N) { |i| Array.new(N) { |j| (i * j) % 5 } }
b = pack(a)
call(blas, "cblas_dgemm", Fiddle::TYPE_VOID,
     ROW_MAJOR, PLAIN, PLAIN, N, N, N, 1.0, pack(a), N, pack(x), N, 0.0, b, N)
by_hand = a.map { |row| x.transpose.map { |column| row.zip(column).sum { |p, q| p * q } } }
abort "wrong product" unless b == pack(by_hand)
abort "wrong sum" unless call(blas, "cblas_dasum", REAL, N * N, pack(x), 1) == x.flatten.sum

info = call(lapacke, "LAPACKE_dgesv", INT, ROW_MAJOR, N, N, pack(a), N, "\0" * 4 * N, b, N)
error = b.unpack("d*").zip(x.flatten).map { |p, q| (p - q).abs }.max
abort "wrong solution" unless info == 0 && error < 4 * 10 * N * Float::EPSILON
puts "right"
