"""Each mitigator's fit, and the whole `mitigate` process, against the peers on Adult (sex)."""

import argparse
import json
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks import cases
from benchmarks.timing import FAIRAUDIT, ask_peer, run
from fairaudit.decision.engine import gate_rules
from fairaudit.decision.tables import TABLE_10_2
from fairaudit.job import open_job
from fairaudit.models.learners import Learner
from fairaudit.models.threads import in_parallel
from fairaudit.search.final import FinalModel
from fairaudit.search.mitigation_data import read_mitigation_data
from fairaudit.search.tuner import SearchPlan, Tuner

# Whether the peer's method uses the attribute, and the strength that aims where the peer does.
FITS = {
    "reweighing": (False, 1.0),
    "disparate_impact_remover": (True, 1.0),
    "prejudice_remover": (True, 0.6),
    "reductions": (False, 0.92),
    "meta_fair": (True, 0.8),
    "equalized_odds": (True, 1.0),
    "reject_option": (True, 1.0),
    "calibrated_equalized_odds": (True, 1.0),
}


def our_fit(name: str, train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    """Post-processors get the baseline's scores for nothing, as the peers' do."""
    aware, strength = FITS[name]
    row = next(row for row in TABLE_10_2 if row.name == name)
    spec = cases.spec(train) | {"mitigate": {"protected_in_deployment": aware}}
    with open_job(train, spec) as job:
        data = read_mitigation_data(job.source, job.spec, None)
    times = []
    for _ in range(3):
        tuner = Tuner.of(
            SearchPlan(data, Learner(), gate_rules(job.spec), None, len(test)), data.people, 0
        )
        _ = tuner.training.estimates.score if row.stage == "post" else tuner.encoded.X
        began = time.perf_counter()
        fitted = tuner.prepare(row, tuner.training)(strength)
        times.append(time.perf_counter() - began)
    decider = tuner.training.decider(fitted, tuner.training.cutoff)
    model = FinalModel(decider, data.inputs, strength).model(name, True)
    return {"seconds": statistics.median(times), **cases.scores(test, model.predict(test))}


def compare_fits(folder: Path, peers: str, limit: float, names: list[str]) -> None:
    def text(fit: dict[str, float]) -> str:
        return f"{fit['seconds']:.3f} s | {fit['accuracy']:.3f} / {fit['ratio']:.2f}"

    parts = cases.split(cases.load("adult", folder), 0)
    print("| Mitigator | Ours | Accuracy / ratio | Peer | Accuracy / ratio | Speed-up |")
    for name in names:
        [ours] = in_parallel([partial(our_fit, name, *parts)])  # One thread, as in mitigate.
        try:
            theirs = ask_peer(peers, "peer_fits", folder, name, limit=limit)
        except RuntimeError as error:
            print(f"| `{name}` | {text(ours)} | crashed: {str(error).splitlines()[-1]} | | |")
            continue
        if theirs:
            peer = f"{text(theirs)} | {theirs['seconds'] / ours['seconds']:.1f}x"
        else:
            peer = f"stopped at {limit:.0f} s | | "
        print(f"| `{name}` | {text(ours)} | {peer} |", flush=True)


def compare_processes(folder: Path, peers: str, copies: list[int]) -> None:
    method = "Fairlearn reductions, default, blind"
    peer = run([peers, "-m", "benchmarks.peer_mitigate", str(folder), "adult", "0", method])
    print(f"One ExponentiatedGradient process, on 70% of the rows: {peer.seconds:.1f} s")
    frame = cases.load("adult", folder)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "fairaudit.yaml").write_text(json.dumps(cases.spec(frame)))
        for times in copies:
            data = f"{scratch}/data.parquet"
            pd.concat([frame] * times).to_parquet(data, index=False)
            ours = run([FAIRAUDIT, "mitigate", data, "--out", f"{scratch}/out"])
            print(
                f"mitigate, {len(frame) * times:,} rows: {ours.seconds:.1f} s, "
                f"{ours.megabytes:.0f} MB, {ours.seconds / peer.seconds:.1f}x that process"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds adult.parquet")
    parser.add_argument("--peers", required=True, help="a Python that has the peers installed")
    parser.add_argument("--limit", type=float, default=120, help="seconds for a peer's fit")
    parser.add_argument("--fits", nargs="*", default=list(FITS), choices=list(FITS))
    parser.add_argument(
        "--copies", nargs="*", type=int, default=[1, 10], help="of Adult, for the whole process"
    )
    arguments = parser.parse_args()
    if arguments.copies:
        compare_processes(arguments.folder, arguments.peers, arguments.copies)
    compare_fits(arguments.folder, arguments.peers, arguments.limit, arguments.fits)
