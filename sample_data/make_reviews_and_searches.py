"""Writes reviews.csv and searches.csv, which are synthetic, from a fixed seed."""

from pathlib import Path

import numpy as np
import pandas as pd


def reviews(random: np.random.Generator, people: int = 1000) -> pd.DataFrame:
    """Both sexes reach 4 or better equally often, but women seldom get a 5."""
    sex = random.choice(["Female", "Male"], people)
    rating = random.choice([1, 2, 3, 4], people, p=[0.04, 0.12, 0.34, 0.5])
    is_raised = random.random(people) < np.where(sex == "Female", 0.1, 0.6)
    return pd.DataFrame({"sex": sex, "rating": rating + ((rating == 4) & is_raised)})


def searches(random: np.random.Generator, queries: int = 80, length: int = 15) -> pd.DataFrame:
    """Scores differ in level from one search to the next, and are lower for women."""
    search = np.repeat(np.arange(queries), length)
    sex = random.choice(["Female", "Male"], len(search))
    score = random.normal(50, 10, queries)[search] + random.normal(0, 3, len(search))
    return pd.DataFrame(
        {"search": search + 1, "sex": sex, "score": (score - 2 * (sex == "Female")).round(1)}
    )


if __name__ == "__main__":
    for make in (reviews, searches):
        path = Path(__file__).with_name(f"{make.__name__}.csv")
        make(np.random.default_rng(0)).to_csv(path, index=False, lineterminator="\n")
