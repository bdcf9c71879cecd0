import ast
import os
import time
from pathlib import Path

import pytest

from glunet.datagen import solvers
from glunet.workflow import cache, fingerprints


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def of_source(text):
    return fingerprints.of(fingerprints.syntax(ast.parse(text)))


@pytest.mark.parametrize(
    "versions",
    [
        ["steps[1:, 0]", "steps[:1, 0]", "steps[::1, 0]", "steps[1, 0]"],
        [f"x = {value}" for value in ("1", "1.0", "True", "'1'", "b'1'", "b'2'", "1j", "2j", "None", "...", "0", "''")],
        ["def f(a, b): 0", "def f(a, /, b): 0", "def f(a, *, b): 0", "def f(a, *b): 0", "def f(a, **b): 0"],
        ["def f(*, a=1, b): 0", "def f(*, a, b=1): 0"],
        ["if a:\n b\n c", "if a:\n b\nelse:\n c", "if a:\n b\nc"],
        ["{**a, b: c}", "{b: a, **c}"],
        ["global a", "global b"],
        ["f'{a}'", "f'{a!r}'", "f'{a:2}'", "f'{a} '"],
        ["match a:\n case None: 0", "match a:\n case False: 0", "match a:\n case _: 0"],
    ],
    ids=lambda versions: versions[0],
)
def test_every_edit_counts(versions):
    assert len(set(map(of_source, versions))) == len(versions)


def test_comments_docstrings_and_layout_do_not_count():
    spacious = '"""About."""\ndef f(\n    a,\n):\n    """Does."""\n    return (a +  # why\n        "b" "c")'
    assert of_source(spacious) == of_source("def f(a): return a+'bc'")


def test_the_fingerprint_is_the_same_under_every_version_of_python():
    source = "class A(B):\n def f(self, *a, b=1): return f'{a:{b}}é{b!r:>3}' if a[1:] else {**b, None: 1e-3}"
    assert of_source(source) == "ea66ef2d1379"  # under Python 3.11, 3.12 and 3.14


def test_imports_count_wherever_they_run():
    found = fingerprints.modules("glunet.core.problem")
    assert {"glunet.core", "glunet.core.grid", "glunet.core.arrays"} <= found  # the last from within a function
    assert "glunet.model.networks.network" not in fingerprints.modules("glunet.model.catalogue")  # for its type alone


def test_a_module_that_is_named_in_text_counts_unless_its_rule_is_to_name_it():
    found = fingerprints.modules("glunet.datagen.shards")
    assert {path.partition(":")[0] for path in solvers.ELEMENTS.values()} <= found
    assert "glunet.io.readers.text" not in fingerprints.modules("glunet.workflow.stages.prior")


@pytest.mark.parametrize(
    ("record", "name"),
    [
        ("INCLUDE\n 'rock/k.inc' /", "rock/k.inc"),
        ("include -- the rock\r\n  k.inc /\r\n", "k.inc"),
        ("INCLUDE\n 'q--1.inc' /", "q--1.inc"),
        ("INCLUDE\n 'rock\\outer.inc' /", "inner.inc"),
    ],
)
def test_a_deck_changes_with_the_file_that_it_includes(record, name):
    Path("rock").mkdir()
    Path("rock/outer.inc").write_text("INCLUDE\n inner.inc /")
    Path("site.DATA").write_text(record)
    seen = {fingerprints.of_file(Path("site.DATA"))}
    for K in 1, 7, 1:
        Path(name).write_text(f"PERMX\n25*{K} /")
        seen.add(fingerprints.of_file(Path("site.DATA")))
    assert len(seen) == 3


def test_a_large_file_counts_by_its_content_and_is_read_only_once_it_is_touched(monkeypatch):
    monkeypatch.setattr(fingerprints, "SETTLED", 0.05)
    path, reads, digest = Path("fields.npy"), [], fingerprints._digest
    monkeypatch.setattr(fingerprints, "_digest", lambda path: reads.append(path) or digest(path))
    path.write_bytes(bytes(2**25))
    time.sleep(0.1)
    first, saved = fingerprints.of_file(path), path.stat()
    assert fingerprints.of_file(path) == first and len(reads) == 1

    with path.open("r+b") as file:
        file.seek(2**24)
        file.write(b"1")
    os.utime(path, ns=(saved.st_atime_ns, saved.st_mtime_ns))
    assert fingerprints.of_file(path) != first
    path.write_bytes(bytes(2**25))
    assert fingerprints.of_file(path) == first


def test_shards_cover_a_set_around_those_that_exist():
    for name in "0-8", "40-70", "96-200":
        Path(f"{name}.h5").touch()
    found = [Path(path).stem for path in cache.shards(".", 100, 32)]
    assert found == ["0-8", "8-32", "32-40", "40-70", "70-96", "96-200"]
    assert [Path(path).stem for path in cache.shards(".", 36, 32)] == ["0-8", "8-32", "32-36"]
