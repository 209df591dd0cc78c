"""Do `evaluate` and its readers agree with vowpalwabbit and vw-estimators on real logs?

    python benchmarks/evaluate_agreement.py LOGS PEER_PYTHON

LOGS holds Open Bandit samples (obd_*.csv.gz) and a folder vw/ of Vowpal Wabbit's test files. PEER_PYTHON is
the interpreter of an environment with both peers; this script runs itself in it. Exits 1 on a disagreement.
"""

import argparse
import csv
import gzip
import json
import math
import subprocess
import sys
from pathlib import Path

CB_ACTIONS = {"rcv1_raw_cb_small.vw": 2, "cb_multi_cost.dat": 4}
OTHER_FORMATS = {"rcv1_cb_eval", "cb_test256.json"}
BOUNDS = (-4.0, 4.0)  # wide enough for every cost in those files


def their_rows(path):
    """(position of the action, probability, reward, number of actions, pdrop) as the peer reads them."""
    if path.name.startswith("obd_"):
        with gzip.open(path, "rt") as file:
            rows = list(csv.DictReader(file))
        items = len({row["item_id"] for row in rows})
        return [(int(r["item_id"]), float(r["propensity_score"]), float(r["click"]), items, 0) for r in rows]

    import vowpalwabbit as vw

    text, rows = path.read_text(), []
    if count := CB_ACTIONS.get(path.name):
        workspace = vw.Workspace(f"--cb {count} --quiet")
        for line in filter(None, text.splitlines()):
            costs = workspace.parse(line).get_label(vw.LabelType.CONTEXTUAL_BANDIT).costs
            played = next(cost for cost in costs if cost.probability > 0)
            rows.append((played.action - 1, played.probability, -played.cost, count, 0))
        return rows
    is_json = path.suffix == ".json"
    workspace = vw.Workspace(f"--cb_adf --quiet {'--dsjson' * is_json}")
    for event in filter(str.strip, text.splitlines() if is_json else text.split("\n\n")):
        examples = workspace.parse(event if is_json else event.strip("\n").split("\n"))
        labels = [example.get_label(vw.LabelType.CONTEXTUAL_BANDIT).costs for example in examples]
        labels = [costs for costs in labels if not (costs and costs[0].probability == -1)]  # the shared line
        pdrop = json.loads(event).get("pdrop", 0) if is_json else 0  # the binding does not expose it
        for place, costs in enumerate(labels):
            if costs and costs[0].probability > 0:
                rows.append((place, costs[0].probability, -costs[0].cost, len(labels), pdrop))
    return rows


def theirs(path):
    from estimators.bandits import cs, ips, snips

    rows = their_rows(path)
    bounds = (0, 1) if path.name.startswith("obd_") else BOUNDS
    plain, normalised, interval = ips.Estimator(), snips.Estimator(), cs.Interval(*bounds)
    for _, probability, reward, actions, pdrop in rows:
        plain.add_example(probability, reward, 1 / actions)
        normalised.add_example(probability, reward, 1 / actions)
        interval.add_example(probability, reward, 1 / actions, pdrop)
    lower, upper = interval.get(0.05)
    return {"rows": rows, "ips": plain.get(), "snips": normalised.get(), "width": upper - lower}


def ours(path):
    from hedgerow.data.logs.options import LogOptions
    from hedgerow.data.logs.sources import open_log
    from hedgerow.evaluation.run import evaluate

    settings = {} if path.name.startswith("obd_") else {"bounds": BOUNDS}
    if count := CB_ACTIONS.get(path.name):
        settings["actions"] = count
    elif path.parent.name == "vw":
        settings["action"] = "position"
    log = open_log(path, LogOptions(**settings))
    rows = [
        (
            int(row["action"]) - bool(count),
            row["probability"],
            row["reward"],
            len(row["offered"] or log.actions),
        )
        for batch in log.batches()
        for row in batch.rows.to_dicts()
    ]
    found = evaluate(path, ["uniform"], **settings).policies.row(0, named=True)
    return found | {"rows": rows, "width": found["upper"] - found["lower"]}


def close(left, right):
    return math.isclose(left, right, rel_tol=1e-6, abs_tol=1e-9)  # Vowpal Wabbit keeps 32-bit floats


def compare(path, peer_python):
    run = subprocess.run([peer_python, __file__, path, "--peer"], stdout=subprocess.PIPE, check=True)
    peer, own = json.loads(run.stdout.splitlines()[-1]), ours(path)
    same_rows = len(peer["rows"]) == len(own["rows"]) and all(
        all(map(close, left, right)) for left, right in zip(peer["rows"], own["rows"], strict=True)
    )
    agreed = same_rows and close(peer["ips"], own["ips"]) and close(peer["snips"], own["snips"])
    print(
        f"{path.name:30} {len(own['rows']):6} {own['ips']:12.6g} {own['snips']:12.6g} "
        f"{own['effective_rows']:10.2f} {own['width'] / peer['width']:12.2f}  {'yes' if agreed else 'NO'}"
    )
    return agreed


def main():
    if "--peer" in sys.argv:
        print(json.dumps(theirs(Path(sys.argv[1]))))
        return 0
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("peer_python")
    arguments = parser.parse_args()
    paths = [*sorted(arguments.logs.glob("obd_*")), *sorted((arguments.logs / "vw").iterdir())]
    print(f"{'The uniform policy on':30}   rows          IPS        SNIPS  effective width/peer's  agrees")
    readable = [path for path in paths if path.name not in {"LICENSE", *OTHER_FORMATS}]
    results = [compare(path, arguments.peer_python) for path in readable]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
