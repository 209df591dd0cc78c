"""The ways in which Numba's own cache runs the wrong code, each in fresh processes on a copy of the package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hedgerow

CALLEE = """
from typing import NamedTuple
from hedgerow.kernels.compiler.jit import compiled

@compiled
class Box(NamedTuple):
    content: float

    def answer(self):
        return self.content + {}
"""
CALLER = """
from hedgerow.kernels.compiler.jit import entry

@entry
def ask(box):
    return box.answer()
"""
ASK = """
from hedgerow.kernels.caller import ask
from {} import Box
print(ask(Box({})), sum(ask.stats.cache_hits.values()))
"""
OURS = "hedgerow.kernels.callee"


class Copy:
    def __init__(self, root):
        self.root, self.kernels = root, root / "hedgerow" / "kernels"
        self.env = {
            "PYTHONPATH": str(root),
            "NUMBA_CACHE_DIR": str(root / "cache"),
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        shutil.copytree(Path(hedgerow.__file__).parent, root / "hedgerow")
        (self.kernels / "callee.py").write_text(CALLEE.format(1))
        (self.kernels / "caller.py").write_text(CALLER)

    def start(self, code):
        return subprocess.Popen(
            [sys.executable, "-c", code], env=os.environ | self.env, stdout=subprocess.PIPE, text=True
        )

    def run(self, code):
        return self.start(code).communicate()[0].strip()

    def ask(self, module=OURS):
        return self.run(ASK.format(module, 0.0))


@pytest.fixture
def package(tmp_path):
    return Copy(tmp_path)


def test_it_hits_until_a_callee_changes_or_a_class_is_renamed(package):
    assert [package.ask(), package.ask()] == ["1.0 0", "1.0 1"]
    (package.kernels / "callee.py").write_text(CALLEE.format(2))
    assert package.ask() == "2.0 0"
    (package.kernels / "callee.py").write_text(CALLEE.format(3).replace("Box", "Crate"))
    assert package.run(ASK.replace("Box", "Crate").format(OURS, 0.0)) == "3.0 0"


def test_namesakes_run_their_own_code_and_a_users_never_goes_stale(package):
    (package.kernels / "twin.py").write_text(CALLEE.format(2))
    for answer in 3, 4:
        (package.root / "mine.py").write_text(CALLEE.format(answer))
        code = "import mine; from hedgerow.kernels import caller, callee, twin; "
        assert (
            package.run(code + "print([caller.ask(m.Box(0)) for m in (callee, twin, mine)])")
            == f"[1, 2, {answer}]"
        )


def test_processes_that_compile_at_once_keep_their_own_code(package):
    racers = [package.start(ASK.format(OURS, content)) for content in (0, 0.5)]
    assert [racer.communicate()[0].split()[0] for racer in racers] == ["1", "1.5"]
    assert [package.run(ASK.format(OURS, content)) for content in (0, 0.5)] == ["1 1", "1.5 1"]


def test_a_damaged_or_unwritable_cache_only_costs_time(package):
    package.ask()
    for file in (package.root / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert [package.ask(), package.ask()] == ["1.0 0", "1.0 1"]
    package.env["NUMBA_CACHE_DIR"] = str(package.kernels / "caller.py" / "below a file")
    assert package.ask() == "1.0 0"


def test_plain_python_gives_the_same_results(package):
    code = (
        "import hedgerow as hr; world = hr.environments.Experts(5, 3); "
        "print(hr.simulate([hr.Bandit(1).algorithm, 'qftrl'], world, 30, 1).weights[:, -1].round(6))"
    )
    package.env = {}
    compiled = package.run(code)
    package.env = {"NUMBA_DISABLE_JIT": "1", "PYTHONWARNINGS": "ignore"}
    assert package.run(code) == compiled != ""


@pytest.mark.parametrize("verb", ["read", "written"])
def test_a_cache_that_fails_says_so_once(package, capfd, verb):
    twice = ASK.format(OURS, 0.0) + "ask(Box(0))"
    package.run(twice)
    package.run(twice)
    assert capfd.readouterr().err == ""
    for file in (package.root / "cache").rglob("*.nbz"):
        file.write_bytes(b"damaged")
    if verb == "written":
        package.env["NUMBA_CACHE_DIR"] = str(package.kernels / "caller.py" / "below a file")
    package.run(twice)
    (line,) = capfd.readouterr().err.splitlines()
    assert f"cannot be {verb}" in line
