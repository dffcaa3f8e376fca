"""A history gives the report of its flat file, and is never counted by row."""

import shlex

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairaudit
from fairaudit.io import keeping
from tests.hr_exports import HISTORY, STAGES, applications, history, results

FLAT = applications()
EVENTS = history(FLAT)


def audit(data, stages=HISTORY, engine="duckdb", **keys):
    return fairaudit.measure(data, {"protected": "Gender", "stages": stages} | keys, engine=engine)


def reached(report):
    return [step.everyone.reached for step in report.funnel.steps]


def test_each_application_counts_once_at_its_furthest_stage():
    report = audit(EVENTS)
    assert report.rows.read == len(FLAT)
    assert reached(report) == [(EVENTS.Status == stage).sum() for stage in STAGES["order"][:-1]]
    withdrew = (FLAT.Outcome == "Withdrew") & (FLAT.Status != "Offer")
    assert sum(step.everyone.withdrew for step in report.funnel.steps) == withdrew.sum()


@settings(max_examples=6)
@given(
    seed=st.integers(0, 99),
    keys=st.sampled_from(
        [{}, {"strata": ["Job ID"]}, {"by": "Date"}, {"keep": {"Job ID": ["J-11"]}}]
    ),
)
def test_a_history_in_any_order_gives_the_report_of_its_flat_file(seed, keys):
    flat = applications(400, seed)
    events = history(flat).sample(frac=1, random_state=seed)
    assert results(audit(events, **keys)) == pytest.approx(results(audit(flat, STAGES, **keys)))


@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize("name", ["events.csv", "events.parquet"])
def test_spark_gives_the_same(spark, name):
    EVENTS.to_csv("events.csv", index=False)
    EVENTS.to_parquet("events.parquet")
    assert results(audit(name, engine="spark")) == pytest.approx(results(audit(FLAT, STAGES)))


def test_a_history_too_large_to_group_at_once_gives_the_same(monkeypatch):
    monkeypatch.setattr(keeping, "_MOST_VALUES_GROUPED", 10_000)
    assert results(audit(EVENTS)) == pytest.approx(results(audit(FLAT, STAGES)))


def test_groups_on_the_first_event_only_and_untidy_cells_change_nothing():
    events = EVENTS.astype(str).assign(Gender=EVENTS.Gender.where(EVENTS.Status == "Applied"))
    events.loc[::3, "Status"] = events.Status[::3].str.upper()
    events.loc[::2, "Job ID"] = events["Job ID"][::2].str.lower() + " "
    events = pd.concat([events, events[events.Status == "Interview"]])
    assert results(audit(events)) == pytest.approx(results(audit(FLAT, STAGES)))


def test_a_withdrawal_in_a_column_of_its_own_ends_the_application():
    ended = EVENTS.Status.isin(["Withdrew", "Not Selected"])
    reasons = EVENTS.Status.map({"Withdrew": "Candidate withdrew", "Not Selected": "Skills"})
    events = EVENTS.assign(
        Status=EVENTS.Status.mask(ended, "Rejected"), Reason=reasons.fillna("Open")
    )
    assert results(audit(events)) == pytest.approx(results(audit(FLAT, STAGES)))


@pytest.mark.parametrize("rows", [EVENTS, EVENTS[EVENTS.Status.isin(STAGES["order"])]])
@pytest.mark.parametrize("keys", [{}, {"person": "Candidate ID"}])
def test_a_history_that_was_not_declared_is_asked_about(rows, keys):
    with pytest.raises(fairaudit.InputError, match="history="):
        audit(rows, STAGES, **keys)
    hired = {"column": "Status", "favorable": ["Offer"]}
    with pytest.raises(fairaudit.InputError, match="history="):
        audit(rows, None, prediction=hired, **keys)


def test_people_who_apply_for_several_jobs_are_no_history():
    assert audit(FLAT.drop(columns="Job ID"), STAGES).rows.read == len(FLAT)


def test_the_first_try_ends_in_a_command_that_reads_it(cli):
    EVENTS.to_csv("events.csv", index=False)
    asked = cli("measure", "events.csv")
    done = cli(*shlex.split(asked.err.splitlines()[-1])[1:])
    assert (asked.code, done.code, "1,500 rows read" in done.text) == (2, 1, True)


def test_a_status_that_is_not_known_must_be_listed():
    events = EVENTS.replace("Not Selected", "Code 7")
    with pytest.raises(fairaudit.InputError, match=r"'Code 7'.*stages\.rejected"):
        audit(events)
    assert reached(audit(events, HISTORY | {"rejected": ["Code 7"]})) == reached(audit(EVENTS))


def test_dropping_a_status_drops_its_applications():
    report = audit(EVENTS, drop={"Status": ["Withdrew"]})
    assert report.rows.left_out == {"dropped by Status": (FLAT.Outcome == "Withdrew").sum()}


def test_ids_that_name_no_application_are_refused():
    with pytest.raises(fairaudit.InputError, match="do not name one application"):
        audit(EVENTS, HISTORY | {"history": ["Date"]})


@pytest.mark.parametrize("word", ["Candidate withdrew", "Bewerbung zurückgezogen"])
def test_a_withdrawal_among_the_reasons_for_rejection_is_found(word):
    flat = FLAT.rename(columns={"Outcome": "Rejection Reason"}).replace("Withdrew", word)
    report = audit(flat, STAGES)
    assert report.funnel == audit(EVENTS).funnel
    assert f"{(FLAT.Outcome == 'Withdrew').sum()} people withdrew" in " ".join(str(report).split())


def test_where_no_withdrawal_is_recognised_the_report_does_not_say_that_nobody_withdrew():
    text = " ".join(str(audit(FLAT.replace("Withdrew", "W1"), STAGES)).split())
    assert "No withdrawal was named" in text
    assert "0 people withdrew" not in text


def test_an_active_application_has_no_decision_yet():
    report = audit(EVENTS.replace("Withdrew", "Active"))
    expected = [step.everyone.withdrew for step in audit(EVENTS).funnel.steps]
    assert [step.everyone.undecided for step in report.funnel.steps] == expected
