"""Fit Δ and Λ exactly to the 2-skeleton of Figure 2 in Zuev, Eisenberg and Krioukov (2015)."""

import maxent

figure2 = maxent.Complex(
    [(4, 5, 6, 7), (2, 4, 5), (1, 4), (1, 5), (3, 4), (3, 5), (7, 8), (8, 9), (8, 10), (9, 10)]
).skeleton(2)
print(f"The complex has f = {figure2.f_vector} and φ = {figure2.phi_vector}.")

print("\nΔ: edges first, then triangles given the edges\n")
print(maxent.fit(figure2, "f(1) + f(2)", layered=True))

print("\nΛ: the same means, and nothing else fixed\n")
print(maxent.fit(figure2, "f(1) + f(2)"))
