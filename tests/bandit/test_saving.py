import copy
import pickle
import time

import numpy as np
import pytest
from driving import Clock, state

import hedgerow as hr
from hedgerow.core import serialization
from hedgerow.errors import StorageError


@pytest.fixture
def saved(tmp_path):
    bandit = hr.Bandit(
        ["a", 2.5], ["x", "y"], seed=3, bounds=(0, 5), priors={"x": 0.7}, floors={"y": 0.1}, clock=Clock()
    )
    bandit.choose({"x": {"a": 0.5, 2.5: 0.5}}, id="first")
    bandit.add_expert("z")
    bandit.retire_expert("x")
    bandit.save(tmp_path / "bandit.npz")
    return bandit, tmp_path / "bandit.npz"


def test_everything_comes_back(saved):
    bandit, path = saved
    loaded = hr.Bandit.load(path, clock=Clock())
    assert state(loaded) == state(bandit)
    assert loaded.update("first", 4) == bandit.update("first", 4) == "accepted"
    assert list(loaded.choose_many([["a", 2.5, "a"]] * 50)) == list(
        bandit.choose_many([["a", 2.5, "a"]] * 50)
    )


def test_damage_is_refused_or_harmless(saved):
    bandit, path = saved
    whole, refused = path.read_bytes(), 0
    for place in np.random.default_rng(0).integers(len(whole), size=60):
        for damaged in whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]:
            path.write_bytes(damaged)
            try:
                assert state(hr.Bandit.load(path, clock=Clock())) == state(bandit)
            except StorageError:
                refused += 1
    assert refused > 60


def test_a_newer_format_is_refused(saved, monkeypatch):
    monkeypatch.setattr(serialization, "FORMAT", serialization.FORMAT + 1)
    saved[0].save(saved[1])
    monkeypatch.undo()
    with pytest.raises(StorageError, match="newer hedgerow"):
        hr.Bandit.load(saved[1])


def test_a_failed_save_leaves_the_old_file(saved, monkeypatch):
    bandit, path = saved
    before = path.read_bytes()

    def run_out_of_space(bandit, file):
        file.write(b"half")
        raise OSError("no space")

    monkeypatch.setattr(serialization, "write", run_out_of_space)
    with pytest.raises(OSError, match="no space"):
        bandit.save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


def test_windows_keep_running_while_it_is_saved(tmp_path):
    for age, pending in (100, 1), (90_000, 0):
        bandit = hr.Bandit(2, clock=lambda age=age: time.time() - age)
        bandit.choose()
        bandit.save(tmp_path / "bandit")
        assert hr.Bandit.load(tmp_path / "bandit").counts["pending"] == pending


@pytest.mark.parametrize(("name", "message"), [(".", "is a folder"), ("absent/b.npz", "no folder .*absent")])
def test_a_wrong_path_is_named(tmp_path, name, message):
    with pytest.raises(hr.errors.InputError, match=message):
        hr.Bandit(2).save(tmp_path / name)


class Labelled(hr.Bandit):
    def __init__(self, label):
        super().__init__(2)
        self.label = label


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda it: pickle.loads(pickle.dumps(it))])
def test_a_copy_of_a_subclass_keeps_its_attributes(duplicate):
    other = duplicate(original := Labelled("mine"))
    other.choose()
    assert (type(other), other.label, original.counts["decisions"]) == (Labelled, "mine", 0)
