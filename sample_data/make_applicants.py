"""Writes a synthetic applicant export and its demographics sheet, from a fixed seed.

A screening tool passes Black applicants less often, and interviewers partly make up for it, so
the offers alone look even. The files are as untidy as those of an applicant tracking system.
"""

import csv
import random
import sys
from datetime import date, timedelta
from pathlib import Path

CANDIDATES = 3200
REQUISITIONS = {
    "R-101": "Customer Support",
    "R-102": "Warehouse",
    "R-103": "Sales",
    "R-104": "Total Rewards",
}
RACES = {
    "White": 42,
    "Black or African American": 22,
    "Hispanic or Latino": 18,
    "Asian": 11,
    "Two or More Races": 3,
    "Native American or Alaska Native": 1,
    "Native Hawaiian or Pacific Islander": 1,
    "I do not wish to answer": 2,
}
SEXES = {"Male": 46, "Female": 46, "male": 2, "FEMALE ": 2, "Decline to self-identify": 4}
STAGES = ["Applied", "Screen", "Interview", "Offer"]
# The chance of going on from each stage. The tool decides at Screen.
PASS_RATES = [0.85, 0.60, 0.45]
BLACK_PASS_RATES = [0.85, 0.44, 0.52]
REFUSALS = ["Minimum qualifications not met", "Not advanced by tool", "Other candidate preferred"]
WITHDRAWALS = ["Candidate withdrew", "Withdrew - accepted other job", "No show"]


def weighted(draw: random.Random, weights: dict[str, int]) -> str:
    return draw.choices(list(weights), list(weights.values()))[0]


def progress(draw: random.Random, race: str) -> tuple[str, str]:
    """The furthest stage, and the disposition."""
    rates = BLACK_PASS_RATES if race.startswith("Black") else PASS_RATES
    for stage, rate, refusal in zip(STAGES, rates, REFUSALS, strict=False):
        if draw.random() < 0.04:
            return stage, draw.choice(WITHDRAWALS)
        if draw.random() >= rate:
            return stage, refusal
    return STAGES[-1], "Offer declined" if draw.random() < 0.15 else "Hired"


def applied_on(draw: random.Random) -> str:
    """The system changed its way of writing dates in October."""
    day = date(2025, 4, 1) + timedelta(days=draw.randrange(455))
    if day < date(2025, 10, 1):
        return f"{day:%d-%b-%y}"
    return f"{day.month}/{day.day}/{day.year} {draw.randint(1, 12)}:{draw.randrange(60):02} PM"


def main(folder: Path) -> None:
    draw = random.Random(144)
    people = [["Candidate No", "Gender", "Race/Ethnicity", "Date of Birth"]]
    blocks: dict[str, list[list[str]]] = {name: [] for name in REQUISITIONS}
    for number in range(1, CANDIDATES + 1):
        race, born = weighted(draw, RACES), date(1962, 1, 1) + timedelta(draw.randrange(15_500))
        person = [str(number), weighted(draw, SEXES), race, f"{born:%m/%d/%y}"]
        if draw.random() < 0.97:  # The others never opened the form, and a few sent it twice.
            people += [person] * (2 if draw.random() < 0.01 else 1)
        for name in draw.sample(list(REQUISITIONS), draw.choices([1, 2, 3], [80, 15, 5])[0]):
            stage, disposition = progress(draw, race)
            stage = stage.upper() if draw.random() < 0.03 else stage
            row = [name, REQUISITIONS[name], f"{number:06}", applied_on(draw), stage, disposition]
            blocks[name].append(row)

    header = ["Requisition", "Department", "Candidate ID", "Date Applied", "Stage", "Disposition"]
    rows = [["Applicant flow log (synthetic data)"], ["All requisitions"], [], header]
    for name, block in blocks.items():
        rows += [*block, [f"{name} Total", "", str(len(block)), "", "", ""]]
    rows.append(["Grand Total", "", str(sum(map(len, blocks.values()))), "", "", ""])
    rows += [[], ["Report generated 07/02/2026"], ["Confidential: for internal use"]]
    for name, table in (("applicants.csv", rows), ("applicants_demographics.csv", people)):
        with (folder / name).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file, lineterminator="\n").writerows(table)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent)
