"""How often an amount's intervals cover the truth, and how often fair pay fails. All synthetic."""

import argparse
from typing import NamedTuple

import numpy as np
import pandas as pd

import fairaudit

RACES = (0.55, 0.18, 0.13, 0.08, 0.04, 0.015, 0.005)


class Case(NamedTuple):
    """Log-normal pay with equal means. A sigma of 0.5 is usual in one firm, and 1 in a country."""

    women: int
    men: int
    womens_sigma: float
    mens_sigma: float


CASES = (
    Case(30, 30, 0.5, 0.25),
    Case(30, 300, 0.8, 0.4),
    Case(30, 300, 0.3, 0.8),
    Case(30, 1000, 1.0, 1.0),
)


def draw(case: Case, random: np.random.Generator) -> pd.DataFrame:
    """Pay rises with level and tenure, and no group has a gap in its mean, raw or adjusted."""
    rows = case.women + case.men
    is_woman = np.arange(rows) < case.women
    sigma = np.where(is_woman, case.womens_sigma, case.mens_sigma)
    level, tenure = random.integers(0, 3, rows), random.gamma(3, 2, rows)
    noise = 40_000 * np.exp(random.normal(-(sigma**2) / 2, sigma))
    return pd.DataFrame(
        {
            "sex": np.where(is_woman, "F", "M"),
            "race": random.choice(len(RACES), rows, p=RACES),
            "level": np.array(["low", "middle", "high"])[level],
            "tenure": tenure,
            "salary": noise + 5000 * level + 300 * tenure,
        }
    )


def audited(frame: pd.DataFrame, spec: dict) -> tuple[fairaudit.Report, bool]:
    """The report, and whether it took an answer to the question about extreme amounts."""
    try:
        return fairaudit.measure(frame, spec), False
    except fairaudit.InputError as error:
        if "extreme values" not in str(error):
            raise
    kept = {"amount": {"column": "salary", "scale": "linear"}}
    return fairaudit.measure(frame, spec | kept), True


def coverage(case: Case, draws: int, seed: int = 0) -> dict[str, float]:
    """The shares of intervals that hold the true gap of 0, and of audits that fail or that ask."""
    random, found = np.random.default_rng(seed), []
    spec = {"protected": {"sex": {"privileged": ["M"]}}, "amount": "salary"}
    for _ in range(draws):
        report, asked = audited(draw(case, random), spec | {"controls": ["level", "tenure"]})
        metrics = report.audits[0].metrics
        gaps = (metrics[name] for name in ("mean_difference", "adjusted_difference"))
        covered = (gap.low <= 0 <= gap.high for gap in gaps)
        found.append([*covered, report.gate.status == "failed", asked])
    return dict(zip(("raw", "adjusted", "failed", "asked"), np.mean(found, axis=0), strict=True))


def false_alarms(rows: int, keys: dict, draws: int, seed: int = 0) -> float:
    """The share of fair audits that fail, over sex, seven races and their intersection."""
    random, case = np.random.default_rng(seed), Case(rows // 2, rows // 2, 0.8, 0.5)
    spec, failed = {"protected": ["sex", "race"], "amount": "salary"} | keys, 0
    for _ in range(draws):
        frame = draw(case, random)
        frame["actual"] = frame["salary"] - random.lognormal(8, 0.7, rows)
        failed += audited(frame, spec)[0].gate.status == "failed"
    return failed / draws


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=400)
    draws = parser.parse_args().draws
    print("| Women, men | Sigmas | Raw gap covered | Adjusted gap covered | Failed | Asked |")
    print("|---|---|--:|--:|--:|--:|")
    for case in CASES:
        shares = " | ".join(f"{share:.1%}" for share in coverage(case, draws).values())
        print(f"| {case[0]}, {case[1]:,} | {case[2]}, {case[3]} | {shares} |", flush=True)
    model = {"amount": {"column": "salary", "actual": "actual"}, "worldview": "WYSIWYG"}
    kinds = {"Raw": {}, "Adjusted": {"controls": ["level", "tenure"]}, "Errors": model}
    for title, keys in kinds.items():
        print(f"{title} gaps in 1,000 rows: {false_alarms(1000, keys, draws // 2):.1%} failed")


if __name__ == "__main__":
    main()
