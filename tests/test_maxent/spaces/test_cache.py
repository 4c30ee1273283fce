"""Whatever is in the cache folder, the table is the same."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from maxent.spaces import cache
from maxent.spaces.count_table import CountTable

SIZE = 7_785_062


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.setenv("MAXENT_CACHE_DIR", str(tmp_path))
    CountTable(6, False)
    return tmp_path / "complexes-6.npz"


def test_a_sound_file_is_used(stored):
    assert cache.cached("complexes-6", dict)["counts"].sum() == SIZE


def test_damage_is_repaired(stored):
    sound = stored.read_bytes()
    middle = len(sound) // 2
    for damaged in (b"", sound[:middle], sound[:middle] + b"\xff" * 8 + sound[middle + 8 :]):
        stored.write_bytes(damaged)
        assert CountTable(6, False).counts.sum() == SIZE
    arrays = dict(np.load(stored))
    np.savez(stored, **arrays | {"counts": 2 * arrays["counts"]})
    assert CountTable(6, False).counts.sum() == SIZE


def test_a_file_from_other_code_is_not_used(stored, monkeypatch):
    monkeypatch.setattr(cache, "_source", lambda: b"a later release")
    assert cache.cached("complexes-6", dict) == {}


def test_an_unwritable_folder(stored, monkeypatch):
    monkeypatch.setenv("MAXENT_CACHE_DIR", str(stored / "below a file"))
    assert CountTable(6, False).counts.sum() == SIZE


def test_several_writers_at_once(stored):
    stored.unlink()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: CountTable(6, False).counts.sum(), range(4))) == {SIZE}
    assert list(stored.parent.iterdir()) == [stored]
