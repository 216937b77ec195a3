import pytest

from edge_mevt.files import replacing


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "m").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as file:
        file.write(b"half of the new")
        raise KeyboardInterrupt
    assert [p.read_bytes() for p in tmp_path.iterdir()] == [b"old"]
