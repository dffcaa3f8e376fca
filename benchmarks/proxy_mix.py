"""How `proxy` and then `measure` fare under each `--mix`, where the true races are known.

    python -m benchmarks.proxy_mix DATA [--draws 100] [--rows 10000] [--only LENDER]

DATA is a folder with census_surnames_2020.csv.xz and census_zcta_2020.csv.xz. The applicants are
synthetic: each gets a race, and then a surname and a ZIP area as the 2020 Census has them for that
race. `proxy` reads either those same tables or its default ones, which are ten years older.
"""

import argparse
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import fairaudit
from fairaudit.io.opening import open_source
from fairaudit.io.source import ReadOptions
from fairaudit.models.bisg import tables
from fairaudit.models.bisg.estimate import add_probabilities
from fairaudit.spec.probabilities import PROXY_COLUMNS

RACES = list(PROXY_COLUMNS)
WHITE, BLACK, HISPANIC, ASIAN = RACES[:4]
SPEC = {"protected": "race", "prediction": {"column": "approved", "favorable": [1]}}


class Lender(NamedTuple):
    group: str  # The race that is approved less often.
    shares: dict[str, float]  # The other races share the rest as they do in the lender's areas.
    zips: tuple[str, ...] = ("",)  # How its ZIP codes begin.


GEORGIA = ("30", "31", "398")
LENDERS = {
    "3% Black": Lender(BLACK, {BLACK: 0.03}),
    "30% Hispanic, 1% Asian": Lender(ASIAN, {HISPANIC: 0.3, ASIAN: 0.01}),
    "30% Black": Lender(BLACK, {BLACK: 0.3}),
    "Georgia, 10% Black": Lender(BLACK, {BLACK: 0.1}, GEORGIA),
    "Georgia, as its residents": Lender(BLACK, {}, GEORGIA),
    "The nation, as its residents": Lender(BLACK, {}),
}


class Population:
    """Those who may apply to a lender."""

    def __init__(self, surnames: Path, areas: Path, lender: Lender) -> None:
        names, places = tables.read_surnames(surnames), tables.read_areas(areas)
        self.names, self.zips = (np.array(table.keys.to_pylist()) for table in (names, places))
        counts = pd.read_csv(surnames, index_col="name", keep_default_na=False)["count"]
        self.by_name = names.groups * counts[self.names].to_numpy()[:, None]
        # The surname tables leave out Puerto Rico and the Virgin Islands.
        served = pd.Series(self.zips).str.startswith(lender.zips).to_numpy() & (self.zips > "01")
        self.by_area = places.of_group * served[:, None]
        fixed = np.array([lender.shares.get(race, 0) for race in RACES])
        others = self.by_name.sum(axis=0) * self.by_area.sum(axis=0) * (fixed == 0)
        self.shares = fixed + others / others.sum() * (1 - fixed.sum())
        self.group = lender.group

    def applicants(self, rows: int, ratio: float, seed: int) -> pd.DataFrame:
        """Half are approved, and the lender's `group` `ratio` times as often as that."""
        random = np.random.default_rng(seed)
        parts = []
        for place, size in enumerate(random.multinomial(rows, self.shares)):
            names, areas = self.by_name[:, place], self.by_area[:, place]
            rate = 0.5 * (ratio if RACES[place] == self.group else 1)
            people = {
                "surname": random.choice(self.names, size, p=names / names.sum()),
                "zip": random.choice(self.zips, size, p=areas / areas.sum()),
                "approved": 1 * (random.random(size) < rate),
                "true_race": RACES[place],
            }
            parts.append(pd.DataFrame(people))
        return pd.concat(parts, ignore_index=True)


def audit(people: pd.DataFrame, group: str) -> list[float]:
    """Exit 0, `failed`, the group's rate over White applicants', and its share of the people."""
    report = fairaudit.measure(people, SPEC)
    groups = {each.name: each for each in report.audits[0].groups}
    estimate = groups[group].rate / groups[WHITE].rate
    gate = report.gate
    return [gate.exit_code == 0, gate.status == "failed", estimate, groups[group].n / len(people)]


def estimated(people: pd.DataFrame, census: tuple, fit: bool) -> pd.DataFrame:
    """What `proxy` writes, with the tables read once for all draws."""
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "out.parquet")
        with open_source(people[["surname", "zip"]], ReadOptions()) as source:
            add_probabilities(source, ("surname", "zip"), *census, out, fit)
        return pd.read_parquet(out, columns=list(PROXY_COLUMNS.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--only", choices=LENDERS)
    options = parser.parse_args()
    paths = [options.data / f"census_{name}_2020.csv.xz" for name in ("surnames", "zcta")]
    censuses = {
        year: (tables.read_surnames(surnames), tables.read_areas(areas))
        for year, (surnames, areas) in {"2020": paths, "2010": tables.surgeo_tables()}.items()
    }
    print("| lender | true ratio | race from | exit 0 | failed | ratio | its SD | group's share |")
    for name in [options.only] if options.only else LENDERS:
        population, results = Population(*paths, LENDERS[name]), defaultdict(list)
        for seed in range(options.draws):
            # One seed gives the same people at any ratio.
            files = {ratio: population.applicants(options.rows, ratio, seed) for ratio in (0.6, 1)}
            races = {"the truth": files[1].true_race.to_frame("race")}
            for year, mix in product(censuses, ("national", "file")):
                races[f"{year}, {mix}"] = estimated(files[1], censuses[year], mix == "file")
            for ratio, origin in product(files, races):
                people = races[origin].assign(approved=files[ratio].approved)
                results[ratio, origin].append(audit(people, population.group))
        for (ratio, origin), runs in results.items():
            passed, failed, estimate, share = np.array(runs, float).T
            figures = f"{passed.mean():.0%} | {failed.mean():.0%} | {estimate.mean():.3f}"
            figures += f" | {estimate.std():.3f} | {share.mean():.1%}"
            print(f"| {name} | {ratio} | {origin} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
