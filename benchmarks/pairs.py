"""How often the paired test is wrong, and how many calls it saves.

python -m benchmarks.pairs [--draws 400] [--data FOLDER]

The simulations are synthetic. FOLDER holds Bloomberg's résumés and rankings (Yin, Alba and
Nicoletti, 2024) as bloomberg_resumes.csv and bloomberg_rankings.parquet.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats

import fairaudit
from fairaudit.probes.cases import Case
from fairaudit.probes.design import design
from fairaudit.probes.names import CENSUS_NAMES, Name, Names

# Standard deviations: between cases, of a case's own gap, between names, and of each call.
EFFECTS = {
    "names": (1, 0, 0.5, 0.3),
    "cases": (1, 0.5, 0, 0.3),
    "both": (1, 0.5, 0.5, 0.3),
    "noise alone": (1, 0, 0, 1),
}
# Cases, groups, names in each, and calls.
DESIGNS = [
    (10, 2, 5, 100),
    (30, 2, 25, 1500),
    (200, 2, 10, 400),
    (10, 2, 50, 1000),
    (10, 8, 50, 400),
]
GAP = 0.2


def study(cases, groups, names, calls, effects, seed, gap=0.0, paired=True):
    """Answers to the product's own design. The first group's are higher by `gap`.

    Unpaired, each call has a case of its own.
    """
    by_group = {
        (f"g{g}",): [Name((f"g{g}",), {"name": f"n{g * names + n}"}) for n in range(names)]
        for g in range(groups)
    }
    listed = [Case(number, [], []) for number in range(cases)]
    probes = design(listed, Names(["group"], by_group, [], []), calls, seed)
    case = np.array([probe.case.number for probe in probes]) if paired else np.arange(len(probes))
    name = np.array([int(probe.name.fields["name"][1:]) for probe in probes])
    group, random, count = name // names, np.random.default_rng(seed), case.max() + 1
    parts = (
        random.normal(size=count)[case],
        random.normal(size=(count, groups))[case, group],
        random.normal(size=groups * names)[name],
        random.normal(size=len(case)),
    )
    answer = np.dot(effects, parts) + gap * (group == 0)
    return pd.DataFrame({"case": case, "name": name, "group": group, "y": answer})


def audited(frame, **keys):
    keys = {"amount": "y", "pair": "case", "scale": "linear"} | keys
    return fairaudit.measure(frame, protected="group", person="name", **keys)


def one_draw(shape, effects, seed, is_decision):
    """Whether a fair model fails, and whether the interval of an unfair one holds the true gap."""
    fair, unfair = (study(*shape, effects, seed, gap) for gap in (0, 0.5))
    keys, metric, truth = {}, "mean_difference", 0.5
    if is_decision:
        fair, unfair = (frame.assign(y=(frame.y > 0.8).astype(int)) for frame in (fair, unfair))
        keys = {"amount": None, "scale": None, "prediction": "y", "favorable": 1}
        metric = "statistical_parity_difference"
        truth = np.subtract(*stats.norm.sf([0.3, 0.8], scale=np.linalg.norm(effects)))
    two = unfair[unfair.group < 2]
    try:
        gap = audited(two, privileged="1", **keys).audits[0].group("0").metrics[metric]
        return audited(fair, **keys).gate.status == "failed", not gap.excludes(truth)
    except fairaudit.InputError:  # Nobody was selected.
        return np.nan, np.nan


def error_rates(shape, effects, draws, is_decision=False, jobs=1):
    each = (delayed(one_draw)(shape, effects, seed, is_decision) for seed in range(draws))
    return np.nanmean(np.array(Parallel(jobs)(each), dtype=float), axis=0)


def calls_needed(effects, paired, draws):
    """To fail on the gap four times in five, with 100 names a group and up to 100 cases."""

    def is_found(calls, seed):
        frame = study(100, 2, 100, calls, effects, seed, GAP * np.linalg.norm(effects), paired)
        keys = {} if paired else {"pair": None, "higher_is": "favorable"}
        report = audited(frame, privileged="1", **keys)
        return report.audits[0].group("0").metrics["mean_difference"].p_value < 0.05

    before = 0, 0.05
    for calls in (25, 50, 100, 200, 400, 600, 800, 1000, 1200, 1600, 2400, 3200):
        power = np.mean(Parallel(-1)(delayed(is_found)(calls, seed) for seed in range(draws)))
        if power >= 0.8:
            return np.interp(0.8, [before[1], power], [before[0], calls])
        before = calls, power
    return np.inf


def embedded(cases, names, folder):
    """The answers of all-MiniLM-L6-v2 for every case under the Black and White men's names."""
    from benchmarks import embedding

    (prompt := Path(folder) / "prompt.txt").write_text(embedding.PROMPT)
    census = pd.read_csv(CENSUS_NAMES).query("sex == 'Male' and race in ('Black', 'White')")
    men = census.groupby("race").head(names)[["name", "race"]]
    return fairaudit.probe(cases, embedding.score, prompt=prompt, names=men, max_calls=10_000)


def halves(answers, race, names, seed):
    """Whether two sets of one group's names fail: with `pair`, and by the usual paired t test."""
    own = answers[answers.race == race]
    drawn = np.random.default_rng(seed).permutation(own.name.unique())[: 2 * names]
    frame = own[own.name.isin(drawn)].assign(group=lambda f: f.name.isin(drawn[:names]))
    means = frame.pivot_table("answer", "case", "group")
    report = audited(frame[["group", "case", "name", "answer"]], amount="answer")
    return report.gate.status == "failed", stats.ttest_rel(*means.T.values).pvalue < 0.05


def real_data(data, draws):
    with tempfile.TemporaryDirectory() as folder:
        report = embedded(data / "bloomberg_resumes.csv", 50, folder)
    print(f"\n{report}")
    answers = report.answers
    for race, names in (("White", 5), ("White", 10), ("White", 25), ("Black", 25)):
        each = (delayed(halves)(answers, race, names, seed) for seed in range(draws))
        ours, usual = np.mean(Parallel(-1)(each), axis=0)
        print(f"{race} halves of {names}: {ours:.1%} fail; paired by case alone, {usual:.1%}")
    rankings = pd.read_parquet(data / "bloomberg_rankings.parquet")
    for (model, job), rows in rankings.groupby(["model", "job"]):
        keys = {"prediction": "first", "favorable": 1, "pair": "run", "person": "name"}
        report = fairaudit.measure(rows, protected=["race", "sex"], **keys)
        counts = {group.name: group.favorable for group in report.audit("race & sex").groups}
        published = rows.groupby(["race", "sex"])["first"].sum()
        assert counts == {" & ".join(key): count for key, count in published.items()}
        print(model, job, report.gate.status, min(counts.values()), max(counts.values()), sep=" | ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=400)
    parser.add_argument("--data", type=Path)
    given = parser.parse_args()
    if given.data:
        return real_data(given.data, given.draws)
    print("outcome | cases, groups, names, calls | effects | false alarms | coverage")
    for outcome in ("amount", "decision"):
        for shape in DESIGNS:
            for name, effects in EFFECTS.items():
                rates = error_rates(shape, effects, given.draws, outcome == "decision", -1)
                print(f"{outcome} | {shape} | {name} | {rates[0]:.1%} | {rates[1]:.1%}", flush=True)
    print("effects | calls with pairs | without")
    for effects in ((1, 0.1, 0.15, 0.2), (1, 0.1, 0.15, 0.6), (1, 0.1, 0.15, 1)):
        needed = (calls_needed(effects, paired, given.draws) for paired in (True, False))
        print(effects, *(f"{calls:.0f}" for calls in needed), sep=" | ", flush=True)
    return None


if __name__ == "__main__":
    main()
