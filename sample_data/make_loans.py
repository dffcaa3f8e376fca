"""Write loans.csv: synthetic applicants for a personal loan, with no race column.

Each has a common surname and a real ZIP code, and a hidden race that is drawn from the BISG
probabilities of the two. Those come from the surgeo package. Everything else is made up. The lender
leans on home equity, which differs much by race and says little about repayment.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import surgeo

SURNAMES = (
    "Anderson Baker Banks Brown Campbell Carter Chen Clark Coleman Davis Diaz Flores Garcia "
    "Gonzalez Green Hall Harris Hernandez Jackson Jefferson Johnson Jones Kelly Kim Lee Lewis "
    "Lopez Martin Martinez Meyer Miller Moore Muñoz Murphy Nelson Nguyen O'Brien Olson Patel Perez "
    "Peterson Robinson Rodriguez Schmidt Smith Sullivan Taylor Thomas Walker Washington Williams"
).split()
ZIP_CODES = (
    "02124 02127 02155 07042 07104 08002 19104 19128 21215 21234 28205 28277 30062 30331 43221 "
    "44120 48104 48235 53211 55416 60618 60619 60629 63122 75080 77084 78210 85224 95123 97206"
).split()
RACES = ["white", "black", "hispanic", "api", "native", "multiple"]
APPROVED_SHARE = 0.6


def _residents(random: np.random.Generator, count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Surnames and ZIP codes that go together, and each person's hidden race."""
    pairs = pd.MultiIndex.from_product([SURNAMES, ZIP_CODES]).to_frame(False, ["last_name", "zip"])
    names = pairs.last_name.str.replace("ñ", "n")
    by_name = surgeo.SurnameModel().get_probabilities(names)[RACES].to_numpy()
    by_area = surgeo.GeocodeModel().get_probabilities(pairs.zip)[RACES].to_numpy()
    chances = (by_name / by_name.mean(axis=0) * by_area).sum(axis=1)
    drawn = random.choice(len(pairs), count, p=chances / chances.sum())
    bisg = surgeo.SurgeoModel().get_probabilities(names, pairs.zip)[RACES].to_numpy()[drawn]
    race = (random.random((count, 1)) > bisg.cumsum(axis=1)[:, :-1]).sum(axis=1)
    return pairs.iloc[drawn].reset_index(drop=True), np.array(RACES)[race]


def loans(count: int = 8000, seed: int = 16) -> pd.DataFrame:
    """With the hidden `race`, which the file leaves out."""
    random = np.random.default_rng(seed)
    people, race = _residents(random, count)
    behind = np.select([race == "black", race == "hispanic"], [1.0, 0.5])
    credit, income, debt, equity, luck = random.normal(size=(5, count))
    credit, income, equity = credit - 0.3 * behind, income - 0.2 * behind, equity - 1.4 * behind
    ability = 1.1 * credit + 0.4 * income - 0.6 * debt + 0.2 * equity
    score = 1.1 * credit + 0.4 * income - 0.6 * debt + 0.8 * equity + 0.3 * luck
    approved = score > np.quantile(score, 1 - APPROVED_SHARE)
    apr = 12 - 1.5 * credit + 0.5 * debt + 0.6 * (race == "black") + random.normal(0, 1, count)
    people.insert(0, "application_id", [f"A{number:05d}" for number in range(1, count + 1)])
    return people.assign(
        sex=random.choice(["Female", "Male"], count),
        credit_score=np.clip(690 + 50 * credit, 300, 850).round().astype(int),
        income=(62 * np.exp(0.4 * income)).round().astype(int) * 1000,
        debt_to_income=np.clip(0.32 + 0.08 * debt, 0.01, None).round(2),
        home_equity=(45 * np.exp(0.6 * equity)).round().astype(int) * 1000,
        approved=approved.astype(int),
        apr=np.where(approved, apr.round(2), np.nan),
        repaid=(ability + random.logistic(size=count) > -1).astype(int),
        race=race,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=8000)
    parser.add_argument("--seed", type=int, default=16)
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("loans.csv"))
    arguments = parser.parse_args()
    table = loans(arguments.count, arguments.seed).drop(columns="race")
    table.to_csv(arguments.out, index=False, lineterminator="\n")
