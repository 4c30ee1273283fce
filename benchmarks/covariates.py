"""Numbers with a distinct value at every vertex. Each time is that of a whole process, from its imports on."""

from harness import fresh, report, run

AGES = 'f(1) + spread("age", 1)'
NETWORK = """
import maxent, numpy as np, pandas as pd
n, rng = {n}, np.random.default_rng(0)
people = pd.DataFrame({{"age": rng.uniform(18, 80, n), "class": rng.integers(3, size=n)}})
people["joined"] = 1.7e9 + rng.uniform(0, 1e6, n)
pairs = rng.integers(n, size=({tries} * n, 2))
gaps = abs(np.subtract(*people["age"].to_numpy()[pairs.T]))
edges = pairs[(gaps > 0) & (rng.random(len(pairs)) < np.exp(-0.2 * gaps))]
c = maxent.Complex(edges.tolist(), vertices=range(n)).with_attributes(people)
"""


def measure(job, n, code, tries=40):
    seconds, peak = fresh(NETWORK.format(n=n, tries=tries) + code, setup="")
    report(f"{n:,} vertices: {job}", seconds, gigabytes=peak)


def ages():
    measure(AGES, 10_000, f"print(maxent.fit(c, {AGES!r}))")


def one_thread():
    measure("the same with n_jobs=1", 10_000, f"print(maxent.fit(c, {AGES!r}, n_jobs=1))")


def sizes():
    for n in (3000, 7000, 20_000):
        measure(AGES, n, f"print(maxent.fit(c, {AGES!r}))")


def several():
    terms = AGES + ' + total("age", 1) + total("joined", 1) + match("class", 1)'
    measure("with two totals and a match", 10_000, f"print(maxent.fit(c, {terms!r}))")


def checked():
    measure("fit, and check on 100 draws", 10_000, f"print(maxent.fit(c, {AGES!r}).check(count=100, seed=1))")


def triangles():
    code = """
c = maxent.erdos_renyi(n, 0.5).sample(1, seed=1)[0]
c = maxent.Ensemble(maxent.Space.given(c, 1, 2), {"f(2)": 6}).sample(1, seed=1)[0]
c = c.with_attributes(people.set_axis(c.vertices))
print(maxent.fit(c, 'f(2) + spread("age", 2)', space=maxent.Space.given(c, 1, 2)))
"""
    measure("ages on 36 million candidate triangles", 1200, code)


def chains():
    terms = AGES + " + gw_s_star(0.5)"
    measure("with gw_s_star(0.5), by chains", 10_000, f"print(maxent.fit(c, {terms!r}, seed=1))")


if __name__ == "__main__":
    run(ages, one_thread, sizes, several, checked, triangles, chains)
