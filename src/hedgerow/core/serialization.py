"""A saved bandit: a zip of NumPy arrays with a JSON header. docs/formats.md describes it."""

import io
import os
import zipfile
from collections.abc import Iterator
from dataclasses import asdict, fields
from functools import reduce
from typing import IO, Any

import msgspec
import numpy as np

from hedgerow import migrations
from hedgerow.algorithms import lookup
from hedgerow.algorithms.state import learner_state
from hedgerow.core import buffers
from hedgerow.core.idempotency import IdResolver
from hedgerow.core.names import NameIndex
from hedgerow.core.records import DecisionStore, IdRecord
from hedgerow.core.settings import Settings
from hedgerow.core.state import BanditState, Clock
from hedgerow.errors import StorageError
from hedgerow.kernels.arrays import State
from hedgerow.kernels.assignment import assign
from hedgerow.verdict import shaped_like

FORMAT = 2
DAMAGE = (zipfile.BadZipFile, ValueError, LookupError, TypeError, EOFError, OSError, RuntimeError)


def definition(state: BanditState) -> dict[str, Any]:
    """Return the names and every setting, as they would come back from JSON."""
    priors, floors = state.driver.problem.priors, state.driver.engine.sampler.floors
    settings = asdict(state.settings) | {
        "algorithm": state.algorithm.name,
        "algorithm_settings": state.algorithm.settings,
        "seed": state.seed,
        "actions": state.actions.names,
        "experts": state.experts and state.experts.names,
        "priors": None if priors is None else priors.tolist(),
        "floors": floors.tolist() if floors.any() else None,
    }
    return dict(msgspec.json.decode(msgspec.json.encode(settings)))


def components(state: BanditState) -> dict[str, State]:
    """Return views of the arrays whose shapes do not depend on the number of decisions."""
    engine, retired = state.driver.engine, {"actions": state.actions.retired}
    if state.experts:
        retired["experts"] = state.experts.retired
    return {
        "learner": learner_state(engine.learner),
        "sampler": engine.sampler.export_state(),
        "ledger": engine.ledger.export_state(),
        "delay": engine.ledger.delay.export_state(),
        "evidence": state.driver.tracker.evidence.export_state(),
        "retired": {"kind": "retired", "version": 1, **retired},
    }


def export_state(state: BanditState, *, pages: bool = True) -> State:
    """Without `pages`, leave out the pages and the ids, which a store has in its tables."""
    decisions = state.driver.export_decisions(pages=pages)
    saved: State = components(state) | {"decisions": decisions}
    ids = state.records.remembered_ids() if pages else {}
    saved["learner"]["memos"] = saved["decisions"]["whole"].pop("memos")  # They migrate with their learner.
    if (tracker := state.driver.tracker).preview:
        evidence = tracker.preview.export_state()
        saved["preview"] = {
            "evidence": evidence,
            "stop": tracker.previewed,
            "expires": tracker.preview_expires,
            "next": tracker.next_preview,
        }
    return saved | {
        "format": FORMAT,
        "definition": definition(state),
        "ids": [(key, record.number, record.fingerprint) for key, record in ids.items()],
        "generation": state.ids.generation,
        "repeats": dict(state.repeats),
        "in_losses": state.in_losses,
        "next_reallocation": state.next_reallocation,
    }


def import_state(saved: State, clock: Clock | None, store: type[DecisionStore]) -> BanditState:
    saved = migrations.upgrade("bandit", saved, FORMAT, key="format")
    given = saved["definition"]
    state = BanditState(
        NameIndex("action", given["actions"]),
        given["experts"] and NameIndex("expert", given["experts"]),
        lookup(given["algorithm"])(**given["algorithm_settings"]),
        given["seed"],
        Settings(**{field.name: given[field.name] for field in fields(Settings) if field.name in given}),
        given["priors"] and np.array(given["priors"]),
        clock,
        store,
    )
    driver, tracker, parts = state.driver, state.driver.tracker, {}
    for name, live in components(state).items():
        parts[name] = dict(migrations.upgrade(live["kind"], saved[name], live["version"]))
    decisions = migrations.upgrade("decisions", saved["decisions"], buffers.VERSION)
    decisions["whole"]["memos"] = parts["learner"].pop("memos")
    tracker.evidence = shaped_like(parts["evidence"], tracker.evidence)
    assign(components(state), parts)
    # The preview only aims the exploring, so one of another version is made afresh.
    if (preview := saved.get("preview")) and preview["evidence"]["version"] == parts["evidence"]["version"]:
        tracker.preview = shaped_like(preview["evidence"], tracker.evidence)
        assign(tracker.preview.export_state(), preview["evidence"])
        tracker.previewed, tracker.preview_expires = preview["stop"], preview["expires"]
        tracker.next_preview = preview["next"]
    driver.load_decisions(decisions)
    driver.set_floors(np.array(given["floors"] or 0.0))
    if state.experts:
        driver.set_retired(state.experts.retired)
    state.set_names(state.actions, state.experts)
    state.records.ids.update((key, IdRecord(number, digest)) for key, number, digest in saved["ids"])
    state.ids = IdResolver(state.seed, state.records, saved.get("generation", 0))
    state.repeats.update(saved["repeats"])
    state.in_losses, state.next_reallocation = saved["in_losses"], saved["next_reallocation"]
    if clock is None:  # A system clock that was set back must not hold the windows open.
        state.epoch += max(float(driver.cursor["now"]) - state.now(), 0.0)
    return state


def write(state: BanditState, file: IO[bytes], *, pages: bool = True) -> None:
    arrays = dict(take_arrays(header := export_state(state, pages=pages)))
    text = msgspec.json.encode(header | {"arrays": list(arrays)})  # With this list, a lost array is noticed.
    np.savez(file, allow_pickle=False, header=np.frombuffer(text, np.uint8), **arrays)


def to_bytes(state: BanditState, *, pages: bool = True) -> bytes:
    write(state, file := io.BytesIO(), pages=pages)
    return file.getvalue()


def read(
    source: str | os.PathLike[str] | bytes,
    clock: Clock | None = None,
    store: type[DecisionStore] = DecisionStore,
) -> BanditState:
    """Return the state in a file or in bytes, migrated to this release. The file is not changed."""
    name = "the saved bandit" if isinstance(source, bytes) else os.fspath(source)
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(source) if isinstance(source, bytes) else source) as file:  # type: ignore[arg-type]
            saved = msgspec.json.decode(file["header"].tobytes(), type=State)
            for path in saved.pop("arrays", file.files):
                *parents, last = path.split("/")
                reduce(dict.__getitem__, parents, saved)[last] = file[path]
        return import_state(saved, clock, store)
    except (FileNotFoundError, PermissionError, IsADirectoryError):
        raise
    except migrations.NewerFormatError as error:
        raise StorageError(f"{name} {error}") from None
    except DAMAGE as error:
        raise StorageError(f"{name} is damaged, or is not a saved bandit: {error}") from None


def take_arrays(state: State, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Remove each array from `state`, and yield it with its path."""
    for name, value in list(state.items()):
        if isinstance(value, np.ndarray | np.void):
            yield prefix + name, state.pop(name)
        elif isinstance(value, dict):
            yield from take_arrays(value, f"{prefix}{name}/")
