"""The configuration space on real group data."""

from harness import DATA, fresh, report, run

GROUPS = DATA / "groups"
SCHOOL = (
    f"c = maxent.read({str(GROUPS / 'hyperedges-contact-high-school-classes.txt')!r}, names=['class'], "
    f"attributes={str(GROUPS / 'node-labels-contact-high-school-classes.txt')!r})"
)
BASELINE = 20_000
"""Proposals a second on the crime data, as stated for scm, which is not packaged."""


def null_of(name):
    return f"c = maxent.read({str(GROUPS / name)!r}); null = maxent.Ensemble(maxent.Space.configuration(c), {{}})"


def proposals():
    """Public draws lie at least four sweeps apart, and a sweep proposes half as many exchanges as there are places."""
    setup = f"import maxent; {null_of('crime_facet_list.txt')}; null.sample(9)"
    seconds, _ = fresh("null.simulate('f(0)', 10_000, n_jobs=1)", setup)
    places = sum(len(set(line.split())) for line in (GROUPS / "crime_facet_list.txt").open())
    rate = 10_000 * 2 * places / seconds
    print(f"crime: at least {rate:,.0f} proposals a second, {rate / BASELINE:.0f} times the baseline")


def tests():
    for name, count in [
        ("crime_facet_list.txt", 999),
        ("pollinators_facet_list.txt", 999),
        ("hyperedges-senate-committees.txt", 999),
        ("NDC-classes", 999),
        ("tags-ask-ubuntu", 99),
    ]:
        seconds, peak = fresh(f"{null_of(name)}; null.test(c, 'betti(0) + betti(1)', {count}, seed=1)")
        report(f"{name}: read, and both Betti numbers on {count} draws", seconds, gigabytes=peak)


def school():
    for seed in range(3):
        call = (
            f"maxent.fit(c, 'f(1) + match(\"class\", 1)', space=maxent.Space.configuration(c), seed={seed})"
        )
        code = f"try: {call}\nexcept maxent.ConvergenceError as error: print(error, file=sys.stderr)"
        report(f"high school: fit, seed {seed}", fresh(code, f"import sys, maxent; {SCHOOL}")[0])


if __name__ == "__main__":
    run(proposals, tests, school)
