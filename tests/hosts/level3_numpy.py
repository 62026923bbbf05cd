"""NumPy's products: row-major CBLAS, with transposes and padding."""

from operands import DTYPES, check_product, draw

for letter in DTYPES:
    a, b, d = draw(70, 50, letter), draw(50, 90, letter), draw(70, 90, letter)
    check_product(a, b)
    check_product(a.T, d)
    check_product(d, b.T)
    check_product(a[:, :41], b[:41, 3:80])
    check_product(a.T, a)
    check_product(a, a.T)
print("right")
