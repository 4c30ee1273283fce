"""Reading large edge lists, beside pandas' read_csv."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import fresh, report, run


def edge_lists():
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "edges.csv")
        for kind in ("integers", "weighted", "text"):
            for edges in (10**6, 10**7):
                rng = np.random.default_rng(0)
                table = pd.DataFrame(rng.integers(edges // 10, size=(edges, 2)), columns=["source", "target"])
                if kind == "weighted":
                    table["weight"] = rng.random(edges).round(3)
                ("user" + table.astype(str) if kind == "text" else table).to_csv(path, index=False)
                peer, _ = fresh(f"pandas.read_csv({path!r})", "import pandas")
                seconds, peak = fresh(f"read({path!r})", "from maxent import read")
                report(f"{edges:,} edges, {kind}", seconds, "read_csv", peer, peak)


if __name__ == "__main__":
    run(edge_lists)
