"""Write sospital.csv: synthetic members of the fictional insurer in Varshney's chapter 10.

Need for care is the same in both groups. Black members make fewer outpatient visits at equal
need, so every observed label understates their need. The chapter gives the story; the numbers
are ours.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

CAPACITY = 0.2
BLACK_SHARE = 0.25
ACCESS = 0.6  # Three visits by a Black member signal what five by a White member do.
PROVIDERS = ["Central", "East", "North", "South"]


def top(values: np.ndarray) -> np.ndarray:
    return (values > np.quantile(values, 1 - CAPACITY)).astype(int)


def sospital(members: int = 10_000, seed: int = 10) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    black = random.random(members) < BLACK_SHARE
    need = random.normal(size=members)
    use = np.exp(0.4 * need) * np.where(black, ACCESS, 1.0)
    outpatient, prescriptions, pain = (random.poisson(mean * use) for mean in (5, 4, 1.5))
    nights, emergencies = (random.poisson(0.5 * np.exp(need)) for _ in range(2))
    cost = 400 * outpatient + 200 * prescriptions + 600 * nights + 300 * emergencies
    cost = (cost + 100) * random.lognormal(0, 0.25, members)
    utilisation = outpatient + nights + emergencies
    age = np.clip(np.round(52 + 5 * need + random.normal(0, 14, members)), 18, 95).astype(int)
    provider = np.where(
        black,
        random.choice(PROVIDERS, members, p=[0.2, 0.1, 0.1, 0.6]),
        random.choice(PROVIDERS, members, p=[0.2, 0.35, 0.35, 0.1]),
    )
    # The score in use today: a forecast of high cost from this year's claims.
    claims = outpatient + 0.5 * prescriptions + 1.5 * nights + 0.75 * emergencies + age / 97
    risk = 1 / (1 + np.exp(-6 * np.log(claims / 13)))
    return pd.DataFrame(
        {
            "member_id": [f"M{number:06d}" for number in range(1, members + 1)],
            "race": np.where(black, "Black", "White"),
            "sex": random.choice(["Female", "Male"], members),
            "age": age,
            "provider": provider,
            "outpatient_visits": outpatient,
            "prescriptions": prescriptions,
            "pain_codes": pain,
            "inpatient_nights": nights,
            "emergency_visits": emergencies,
            "utilisation": utilisation,
            "cost": cost.round().astype(int),
            "need": need.round(3),
            "high_need": top(need),
            "high_cost": top(cost),
            "high_utilisation": top(utilisation),
            "risk": risk.round(4),
            "enrolled": top(risk),
        }
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--members", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=10)
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("sospital.csv"))
    arguments = parser.parse_args()
    sospital(arguments.members, arguments.seed).to_csv(
        arguments.out, index=False, lineterminator="\n"
    )
