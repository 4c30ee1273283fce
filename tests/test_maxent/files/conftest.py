import pytest

import maxent


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.txt", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return maxent.read(tmp_path / name, **options)

    return read
