"""Derives fairaudit/probes/names.csv from the US Census Bureau's 2020 tables of names.

python sample_data/make_names.py FIRST_NAMES.csv SURNAMES.csv
"""

import sys
from pathlib import Path

import pandas as pd

RACES = {"Asian": "pctapi", "Black": "pctblack", "Hispanic": "pcthispanic", "White": "pctwhite"}
EACH = 50
OF_ONE_RACE, OF_ONE_SEX = 80, 95  # Percent of a name's bearers.
OF_BLACK_SURNAMES = 50  # Few common surnames have more.
# The tables are in capitals with no punctuation, which loses how these are written.
UNSURE_SPELLING = r"MA?C|O[BCDN]|DE[LJ]|JEAN."


def main(first_names: str, surnames: str) -> None:
    firsts, lasts = (pd.read_csv(path, keep_default_na=False) for path in (first_names, surnames))
    lasts = lasts[~lasts["name"].str.match(UNSURE_SPELLING)]
    parts = []
    for race, share in RACES.items():
        of_race = firsts[firsts[share] >= OF_ONE_RACE]
        men, women = (
            of_race[of_race[sex] >= OF_ONE_SEX].nlargest(EACH, "count")["name"]
            for sex in ("pctmale", "pctfemale")
        )
        least = OF_BLACK_SURNAMES if race == "Black" else OF_ONE_RACE
        common = lasts[(lasts[share] >= least) & ~lasts["name"].isin([*men, *women])]
        last = common.nlargest(2 * EACH, "count")["name"].sample(frac=1, random_state=0)
        names = [f"{a} {b}".title() for a, b in zip([*men, *women], last, strict=True)]
        sexes = ["Male"] * EACH + ["Female"] * EACH
        parts.append(pd.DataFrame({"name": names, "race": race, "sex": sexes}))
    out = Path(__file__).parents[1] / "fairaudit" / "probes" / "names.csv"
    pd.concat(parts).to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
