"""The kernel cache: what makes it miss, what does not, and what happens when it is damaged or shared."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
from numba.core import config

from kmax_gym.compiled import cache, waiting
from kmax_gym.compiled.arrays import Floats
from kmax_gym.compiled.fingerprint import Fingerprint
from kmax_gym.compiled.struct import Struct, kernel

SIBLING = """import numpy as np
from kmax_gym.compiled.jit import inline
from kmax_gym.compiled.struct import Struct, kernel, virtual

SCALE, SHIFT, UNUSED = 2, 10, 0
TABLE = np.array([100, 200])

@inline
def shifted(x):
    return x + SHIFT

class Base(Struct):
    count: int

    @kernel
    def direct(self) -> int:
        return self.count + 3

    @virtual
    def indirect(self) -> int:
        return 4000
"""
USER = """import toy_sibling
from toy_sibling import TABLE, Base, shifted
from kmax_gym.compiled.struct import kernel

class Box(Base):
    own: int

    @kernel
    def get(self) -> int:
        return shifted(toy_sibling.SCALE * self.own) + TABLE[1] + self.direct() + self.indirect()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path))
    return tmp_path / "kmax-gym"


@pytest.fixture
def box(tmp_path, monkeypatch):
    """Import the two modules afresh, after an edit to the sibling, and return the user's class."""

    def load(old="", new=""):
        assert old in SIBLING
        for name, text in {"toy_sibling": SIBLING.replace(old, new), "toy_user": USER}.items():
            module = type(sys)(name)
            monkeypatch.setitem(sys.modules, name, module)
            exec(text, vars(module))
        return module.Box

    return load


@pytest.mark.parametrize(
    ("old", "new", "answer"),
    [
        ("2, 10, 0", "3, 10, 0", 4216),
        ("2, 10, 0", "2, 20, 0", 4225),
        ("200]", "300]", 4315),
        ("x + SHIFT", "x - SHIFT", 4195),
        ("count + 3", "count + 4", 4216),
        ("    count: int", "    new: float\n    count: int", 4215),
    ],
)
def test_an_edit_to_anything_that_a_kernel_uses_is_noticed(box, folder, old, new, answer):
    before, after = box()(), box(old, new)()
    before.own = after.own = 1
    assert (before.get(), after.get()) == (4215, answer)
    assert Fingerprint(type(before).get, True).digest != Fingerprint(type(after).get, True).digest


@pytest.mark.parametrize(
    ("old", "new"), [("10, 0", "10, 1"), ("4000", "5000"), ("class Base", "# a comment\ndef other(): ...\nclass Base")]
)
def test_other_edits_keep_the_key(box, old, new):
    assert Fingerprint(box().get, False).digest == Fingerprint(box(old, new).get, False).digest


def test_a_constant_that_changes_in_one_process_is_not_cached_under_its_new_value_with_the_old(box, folder):
    first = box("2, 10, 0", "2, 77, 0")
    assert first().get() == 4280
    sys.modules["toy_sibling"].SHIFT = 78
    exec(USER, vars(sys.modules["toy_user"]))
    assert sys.modules["toy_user"].Box().get() == 4281


def test_processes_of_two_processors_share_a_cold_cache_and_recover_from_damage(tmp_path, folder, child_environment):
    def together(*processors):
        code = "import toy_user, kmax_gym.compiled.bodies as b; print(toy_user.Box().get(), bool(b._bodies))"
        settings = [child_environment | {"NUMBA_CACHE_DIR": str(tmp_path)} | each for each in processors]
        command = [sys.executable, "-B", "-c", code]
        children = [subprocess.Popen(command, cwd=tmp_path, env=each, stdout=subprocess.PIPE) for each in settings]
        return [child.communicate(timeout=200)[0].decode().strip() for child in children]

    (tmp_path / "toy_sibling.py").write_text(SIBLING)
    (tmp_path / "toy_user.py").write_text(USER)
    generic = {"NUMBA_CPU_NAME": "generic"}
    assert [answer[:4] for answer in together({}, {}, generic)] == ["4213"] * 3
    assert len(list(folder.iterdir())) == 6  # on each processor, two kernels and the entry of one
    for path in folder.iterdir():
        path.write_bytes(bytes(path.stat().st_size))
    assert together({}) + together({}) == ["4213 True", "4213 False"]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-1], lambda data: bytes(len(data)), lambda data: data[:-1] + b"?"]
)
def test_a_damaged_file_is_a_miss_and_is_replaced(folder, damage):
    cache.write("name", "a" * 24, b"code")
    (path,) = folder.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert cache.read("name", "a" * 24) is None
    cache.write("name", "a" * 24, b"code")
    assert cache.read("name", "a" * 24) == b"code"


def test_kernels_run_where_no_cache_can_be_written(box, folder):
    folder.write_text("a file where the folder should be")
    assert box("2, 10, 0", "2, 55, 0")().get() == 4258


def test_old_versions_and_unused_files_are_deleted_and_nothing_else(folder):
    def write(name, number, days):
        cache.write(name, f"{number:024}", b"code")
        os.utime(folder / f"{name}-{number:024}.nbc", (time.time() - days * 86_400,) * 2)

    write("recent", 0, 29)
    write("forgotten", 0, 31)
    (folder / "notes.txt").touch()
    os.utime(folder / "notes.txt", (0, 0))
    for number in range(8):
        write("edited", number, 10 - number)
        assert cache.read("edited", f"{0:024}") == b"code"  # in use, so it stays
    kept = [f"edited-{number:024}.nbc" for number in (0, 5, 6, 7)]
    assert sorted(os.listdir(folder)) == [*kept, "notes.txt", f"recent-{0:024}.nbc"]


def test_a_kernel_can_print_and_raise(capsys):
    class Talker(Struct):
        @kernel
        def talk(self, values: Floats) -> None:
            print("first", values[0], values)
            raise KeyError("last")

    with pytest.raises(KeyError, match="last"):
        Talker().talk(np.array([1.5]))
    assert capsys.readouterr().out == "first 1.5 [1.5]\n"


@pytest.mark.parametrize("terminal", [True, False])
def test_a_terminal_is_told_once_that_kernels_are_compiling(capsys, monkeypatch, terminal):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.delitem(sys.modules, "ipykernel.zmqshell", raising=False)
    waiting._announce.cache_clear()
    for _ in range(2):
        with waiting.compiling():
            pass
    assert capsys.readouterr().err == (waiting.NOTICE + "\n") * terminal
