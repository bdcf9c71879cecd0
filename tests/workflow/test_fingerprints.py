import pytest

from glunet.workflow import fingerprints


@pytest.mark.parametrize("record", ["INCLUDE\n 'rock/k.inc' /", "include -- the rock\r\n  rock/k.inc /\r\n"])
def test_a_deck_changes_with_the_file_that_it_includes(tmp_path, record):
    (tmp_path / "rock").mkdir()
    (tmp_path / "site.DATA").write_text(record)
    seen = set()
    for K in 1, 7, 1:
        (tmp_path / "rock/k.inc").write_text(f"PERMX\n25*{K} /")
        seen.add(fingerprints.of_file(str(tmp_path / "site.DATA")))
    assert len(seen) == 2
