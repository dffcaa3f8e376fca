"""`compare` follows each finding by its stratum, period and pay component."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from tests.payroll import audit, payroll


def hires(rates, column="dept", size=200, sex="sex", **keys):
    """`rates` gives women's rate in each part, where men's is a half."""
    rows = [
        (part, group, hired, round(size * (rate if hired else 1 - rate)))
        for part, womens in rates.items()
        for group, rate in (("M", 0.5), ("F", womens))
        for hired in (0, 1)
    ]
    frame = pd.DataFrame(rows, columns=[column, sex, "hired", "n"])
    sliced = {"dept": {"strata": "dept"}, "day": {"by": "day"}}.get(column, {})
    spec = {"protected": [sex], "prediction": "hired", "count": "n"} | sliced | keys
    return fairaudit.measure(frame, spec)


def failing(old, new, **options):
    changes = fairaudit.compare(old, new, **options).changes
    return {(own.audit, own.within) for own in changes if own.fails}


def as_in_0_2_0(report):
    """Saved without a finding's scope, and with one finding for each group and rule."""
    saved = report.to_dict()
    firsts = {(own["rule"], own["group"]): own for own in saved["gate"]["violations"][::-1]}
    saved["gate"]["violations"] = list(firsts.values())
    for own in firsts.values():
        del own["scope"]
    Path("old.json").write_text(json.dumps(saved))
    return "old.json"


DEPTS = {f"D{number}": 0.5 for number in range(12)}
MONTHS = {f"2025-{month:02}-15": 0.35 for month in range(1, 13)}


@pytest.mark.parametrize("stored", [lambda report: report, as_in_0_2_0])
@pytest.mark.parametrize(
    "old",
    [DEPTS, DEPTS | {"D0": 0.25}, DEPTS | dict.fromkeys(["D0", "D1", "D2", "D3", "D4"], 0.1)],
    ids=["fair", "another department fails", "the whole fails"],
)
def test_a_department_that_stops_hiring_women_fails(old, stored):
    before = stored(hires(old))
    assert ("hired", "D5") in failing(before, hires(old | {"D5": 0}))
    assert fairaudit.compare(before, hires(old)).passed


def test_a_known_department_may_stay_but_not_worsen():
    old = hires(DEPTS | {"D0": 0.25})
    assert failing(old, hires(DEPTS | {"D0": 0.24})) == set()
    assert failing(old, hires(DEPTS | {"D0": 0.02})) == {("hired", "D0")}
    resolved = fairaudit.compare(old, hires(DEPTS)).resolved_violations
    assert {gap.within for gap in resolved} == {"D0"}


def test_a_new_department_is_held_against_the_old_whole():
    assert failing(hires(DEPTS), hires(DEPTS | {"New": 0.1})) == {("hired", "New")}
    known = dict.fromkeys(DEPTS, 0.25)
    assert failing(hires(known), hires(known | {"New": 0.25})) == set()


def test_the_latest_month_going_to_nothing_fails():
    old = hires(MONTHS, "day")
    assert ("hired", "2025-12") in failing(old, hires(MONTHS | {"2025-12-15": 0}, "day"))
    assert ("hired", "2026-01") in failing(old, hires(MONTHS | {"2026-01-15": 0}, "day"))


def test_a_known_gap_in_one_more_month_is_not_new():
    old, new = (hires(own, "day", 2000) for own in (MONTHS, MONTHS | {"2026-01-15": 0.35}))
    assert new.gate.violations[-1].within == "2026-01"
    assert fairaudit.compare(old, new).passed


@pytest.mark.parametrize(("column", "key"), [("dept", "strata"), ("day", "by")])
def test_a_report_that_drops_its_strata_or_periods_is_refused(column, key):
    rates = DEPTS if column == "dept" else MONTHS
    with pytest.raises(fairaudit.InputError, match="no longer judges"):
        fairaudit.compare(hires(rates, column), hires(rates, column, **{key: None}))


def test_bonuses_are_followed_apart_from_a_known_gap_in_salary():
    frame = payroll(800, penalty=0.12).assign(bonus=lambda own: own["w"] * 1000)
    keys = {"preset": "uk-pay", "amount": {"column": "salary", "variable": "bonus", "hours": 40}}
    old = audit(frame, **keys)
    for share in (0, 0.6):
        cut = frame.assign(bonus=frame["bonus"] * np.where(frame["sex"] == "F", share, 1))
        assert failing(old, audit(cut, **keys)) == {("bonus", "")}
    assert fairaudit.compare(audit(cut, **keys), audit(cut, **keys)).passed


@pytest.mark.parametrize("keys", [{}, {"controls": ["level"]}, {"preset": "eu-pay"}], ids=str)
def test_pay_that_falls_in_one_job_fails_beside_a_known_gap_in_another(keys):
    def report(**factors):
        frame = payroll(3000, jobs=12)
        factor = frame["job"].map(factors).where(frame["sex"] == "F").fillna(1)
        return audit(frame.assign(salary=frame["salary"] * factor), strata=["job"], **keys)

    old = report(J0=0.7)
    assert ("salary", "J5") in failing(old, report(J0=0.7, J5=0.7))
    assert failing(old, report(J0=0.7)) == set()


@pytest.mark.parametrize("column", ["race", "Race & Ethnicity"])
@pytest.mark.parametrize("lost", ["B", "Black & Asian"])
def test_a_failing_group_that_vanishes_is_refused_under_any_name(column, lost):
    rows = [("A", 1, 80), ("A", 0, 20), ("C", 1, 79), ("C", 0, 21), (lost, 1, 40), (lost, 0, 60)]
    spec = {"protected": [column], "prediction": "hired", "count": "n"}
    old, new = (
        fairaudit.measure(pd.DataFrame(own, columns=[column, "hired", "n"]), spec)
        for own in (rows, rows[:4])
    )
    with pytest.raises(fairaudit.InputError, match="can no longer be judged"):
        fairaudit.compare(old, new)


def approvals(groups, **keys):
    rows = [(g, ok, k if ok else n - k) for g, (k, n) in groups.items() for ok in (0, 1)]
    spec = {"protected": ["group"], "prediction": "approved", "count": "n"} | keys
    return fairaudit.measure(pd.DataFrame(rows, columns=["group", "approved", "n"]), spec)


def test_on_the_same_people_a_fall_beyond_the_tolerance_fails(cli):
    # The ratio goes from 0.703 to 0.565, which two samples of this size could do by chance.
    old, new = (approvals({"A": (559, 1068), "B": (own, 500)}) for own in (184, 148))
    [change] = [own for own in fairaudit.compare(old, new).changes if own.fails]
    assert (change.old.value, change.new.value) == pytest.approx((0.703, 0.565), abs=0.001)
    assert change.p_value > 0.05
    assert fairaudit.compare(old, approvals({"A": (559, 1068), "B": (148, 499)})).passed
    assert fairaudit.compare(old, new, tolerance=0.15).passed
    lenient = approvals({"A": (559, 1068), "B": (148, 500)}, gate={"tolerance": 0.15})
    assert fairaudit.compare(old, lenient).passed
    for name, report in (("old", old), ("new", new)):
        Path(f"{name}.json").write_text(report.to_json())
    codes = [
        cli("compare", "old.json", "new.json", "--tolerance", own).code for own in (0.1, 0.15, 5)
    ]
    assert codes == [1, 0, 2]


@pytest.mark.parametrize(
    ("rules", "reference", "old", "within", "beyond"),
    [
        ({"four_fifths": 0.8}, 500, 350, 325, 324),  # 0.05 of the ratio is 25 approvals.
        ({"statistical_parity_difference": 0.1}, 500, 350, 325, 324),  # A quarter of 0.1.
        ({"adverse_ratio": 2}, 900, 750, 725, 724),  # From 2.5 to 2.75.
    ],
)
def test_each_rule_may_lose_a_quarter_of_the_way_to_its_bound(
    rules, reference, old, within, beyond
):
    first, *others = (
        approvals({"A": (reference, 1000), "B": (own, 1000)}, gate={"rules": rules})
        for own in (old, within, beyond)
    )
    assert [fairaudit.compare(first, own).passed for own in others] == [True, False]


def test_a_minor_group_must_worsen_beyond_chance():
    majors = {"A": (2500, 5000), "B": (2450, 5000)}
    old, same, worse = (approvals(majors | {"C": (own, 200)}) for own in (86, 70, 30))
    assert (old.gate.status, same.gate.status) == ("passed", "failed")
    assert [fairaudit.compare(old, own).passed for own in (same, worse)] == [True, False]


def test_a_harm_that_the_reference_never_suffers_is_followed():
    old, new = (approvals({"A": (1000, 1000), "B": (own, 1000)}) for own in (1000, 900))
    assert not fairaudit.compare(old, new).passed
    assert fairaudit.compare(new, new).passed


def test_a_model_that_turns_on_people_of_unknown_group_fails():
    known = {"A": (500, 1000), "B": (490, 1000)}
    old, new = (approvals(known | {"": (own, 500)}) for own in (250, 50))
    assert [fairaudit.compare(old, new).passed, fairaudit.compare(new, new).passed] == [False, True]


def test_each_of_two_new_models_is_held_against_the_old_one():
    frame = pd.DataFrame({"sex": ["F", "M"] * 500, "hired": [1, 1, 0, 0] * 250})
    frame["new_hired"] = frame["hired"].where((frame["sex"] == "M") | (frame.index < 400), 0)
    spec = {"protected": ["sex"], "prediction": "hired"}
    for order in (["hired", "new_hired"], ["new_hired", "hired"]):
        new = fairaudit.measure(
            frame,
            spec | {"prediction": {"column": order[0], "favorable": [1], "beside": order[1:]}},
        )
        assert failing(fairaudit.measure(frame, spec), new) == {("new_hired", "")}


def test_models_that_differ_only_in_seed_seldom_differ():
    """On one synthetic test set with a known gap, and small groups whose p-values hover."""
    from lightgbm import LGBMClassifier

    random, rows = np.random.default_rng(0), 24_000
    race = random.choice(5, rows, p=[0.8, 0.1, 0.05, 0.03, 0.02])
    sex = random.integers(2, size=rows)
    X = random.normal(size=(rows, 6)) - np.outer(0.4 * sex + 0.25 * (race % 2), [1, 1, 0, 0, 0, 0])
    y = X[:, :3].sum(axis=1) + random.normal(size=rows) > 0.8
    reports = []
    for seed in range(8):
        model = LGBMClassifier(n_estimators=40, subsample=0.8, subsample_freq=1, verbose=-1)
        decided = model.set_params(random_state=seed).fit(X[:12_000], y[:12_000]).predict(X)
        frame = pd.DataFrame({"race": race, "sex": sex, "hired": decided})[12_000:]
        reports.append(
            fairaudit.measure(frame, {"protected": ["race", "sex"], "prediction": "hired"})
        )
    assert len({frozenset(own.group for own in r.gate.violations) for r in reports}) > 1
    failed = [not fairaudit.compare(a, b) for a in reports for b in reports if a is not b]
    assert np.mean(failed) <= 0.05


@pytest.mark.parametrize("scale", ["linear", "log"])
@pytest.mark.parametrize(("key", "parts"), [("strata", ["a", "b"]), ("by", [2026, 2025])])
def test_a_new_adjusted_gap_in_one_part_of_a_fixed_set_fails(key, parts, scale):
    frame = payroll(6000).assign(part=np.resize([parts[0], *[parts[1]] * 2], 6000))
    keys = {key: "part", "controls": ["level", "job", "tenure"]}
    keys["amount"] = {"column": "salary", "scale": scale}
    old = audit(frame, **keys)
    frame.loc[(frame["sex"] == "F") & (frame["part"] == parts[0]), "salary"] *= 0.93
    assert failing(old, audit(frame, **keys)) == {("salary", str(parts[0]))}


@pytest.mark.parametrize("controls", [[], ["level"]])
def test_a_known_pay_gap_is_not_new_for_being_in_each_stratum_too(controls):
    report = audit(payroll(3000, jobs=3, penalty=0.12), strata=["job"], controls=controls)
    assert len(report.gate.violations) > 1
    assert fairaudit.compare(as_in_0_2_0(report), report).passed


@pytest.mark.parametrize(("handicap", "passed"), [(0.3, True), (0.6, False)])
def test_a_known_gap_is_not_new_under_a_further_rule(handicap, passed):
    frame = pd.DataFrame({"sex": [*"FM"] * 1500, "query": np.arange(3000) // 20})
    luck = np.random.default_rng(0).random(3000)
    ranking = {"column": "score", "within": "query", "higher_is": "favorable"}
    old, new = (
        fairaudit.measure(
            frame.assign(score=luck - size * (frame["sex"] == "F")),
            {"protected": ["sex"], "ranking": ranking | top, "gate": gate},
        )
        for size, top, gate in (
            (0.3, {"top": [3]}, {"rules": {"four_fifths": 0.8}}),
            (handicap, {"top": [3, 10]}, {}),
        )
    )
    Path("old.json").write_text(json.dumps(old.to_dict() | {"schema_version": 2}))
    assert fairaudit.compare("old.json", new).passed == passed


def test_a_rule_that_the_user_adds_is_not_excused_by_a_known_gap():
    """Women are hired at 20% against 50%, and those who merit it at 40% against 100%."""
    rows = [
        ("M", 1, 1, 500),
        ("M", 0, 0, 500),
        ("F", 1, 1, 200),
        ("F", 1, 0, 300),
        ("F", 0, 0, 500),
    ]
    frame = pd.DataFrame(rows, columns=["sex", "merit", "hired", "n"])
    spec = {"protected": "sex", "prediction": "hired", "count": "n"}
    trusting = {"label": {"column": "merit", "favorable": 1}, "worldview": "WYSIWYG"}
    trusting["favorable_label_type"] = "assistive"
    change = fairaudit.compare(*(fairaudit.measure(frame, spec | keys) for keys in ({}, trusting)))
    assert not change.passed
    assert [gap.value for gap in change.new_violations] == [pytest.approx(0.3)]
