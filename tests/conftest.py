import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Tests compute their own tables, and leave the user's cache alone.
_cache = tempfile.TemporaryDirectory()
os.environ.setdefault("MAXENT_CACHE_DIR", _cache.name)
os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is not part of the repository."""
    folder = Path(os.environ.get("MAXENT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set MAXENT_TEST_DATA to the folder of public data sets")
    return folder
