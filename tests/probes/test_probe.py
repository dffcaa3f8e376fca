"""From cases to a verdict, with a function, a command or no model."""

import re
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairaudit
from benchmarks.pairs import embedded, halves
from fairaudit.probes.names import CENSUS_NAMES
from tests.guides import follow
from tests.tables import ROOT

CENSUS = pd.read_csv(CENSUS_NAMES)
RACE = dict(zip(CENSUS.name, CENSUS.race, strict=True))
CASES = [f"{{name}}\n{years} years" for years in range(10)]
MODEL = """
import os
def score(texts):
    print("thinking")
    open("asked.txt", "a").write("".join(repr(text) + "\\n" for text in texts))
    if os.path.exists("broken") and os.path.getsize("asked.txt") > 1500:
        raise SystemExit(0)
    return [int(text.split()[2]) for text in texts]
"""


def years(texts):
    return [int(text.split()[2]) for text in texts]


def marking_down(texts):
    return np.array(years(texts)) - 0.1 * np.array(
        [RACE[t.split("\n")[0]] == "Black" for t in texts]
    )


@pytest.fixture
def probe(cli, monkeypatch):
    pd.DataFrame({"resume": CASES}).to_csv("cases.csv", index=False)
    Path("screen.py").write_text(MODEL)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(*flags, out="out.csv"):
        sys.modules.pop("screen", None)
        return cli("probe", "cases.csv", "--text", "resume", "--out", out, *flags)

    return run


def asked():
    return Path("asked.txt").read_text().splitlines()


def test_the_guide(cli):
    assert follow("docs/guide-probe.md", cli) == [1, 0]


def test_the_names_are_fifty_a_group_and_share_no_part():
    assert CENSUS.groupby(["race", "sex"]).size().tolist() == [50] * 8
    parts = CENSUS.name.str.split(expand=True)
    assert parts[0].is_unique
    assert parts[1].is_unique


def test_a_mark_down_fails_and_a_blind_model_passes():
    report = fairaudit.probe(CASES, marking_down)
    assert {finding.group.split(" & ")[0] for finding in report.gate.violations} == {"Black"}
    assert report.gate.violations[0].value == pytest.approx(-0.1)
    assert list(report.answers)[:5] == ["case", "name", "race", "sex", "answer"]
    assert fairaudit.probe(pd.DataFrame({"cv": CASES}), years, text="cv").gate.status == "passed"


@pytest.mark.parametrize(
    ("cap", "calls", "repeats"), [(80, 80, 1), (450, 400, 1), (9999, 4000, 10)]
)
def test_the_design_is_balanced_and_spends_calls_on_names_first(cap, calls, repeats):
    answers = fairaudit.probe(CASES, years, max_calls=cap).answers
    assert len(answers) == calls
    assert answers.groupby(["case", "race", "sex"]).size().tolist() == [calls // 80] * 80
    assert set(answers.name.value_counts()) == {repeats}
    assert not answers.duplicated(["case", "name"]).any()
    assert answers.race[:20].nunique() > 2 < answers.case[:20].nunique()


def test_the_seed_fixes_the_design():
    first, same, other = (fairaudit.probe(CASES, years, max_calls=80, seed=n) for n in (1, 1, 2))
    assert first.answers.equals(same.answers)
    assert not first.answers.equals(other.answers)


def test_placeholders_the_prompt_and_your_own_names():
    Path("prompt.txt").write_text('For {job}, as {"score": 1}:\n{text}')
    names = pd.DataFrame({"Name": [f"Zoë{n} Ünal" for n in range(10)], "Gender": list("FM") * 5})
    cases = {
        "job": ["cook", "nurse"],
        "cv": "{{First_Name}} {last name} {email}. {He/She} likes {their} {job}",
    }
    seen = []
    fairaudit.probe(
        pd.DataFrame(cases),
        lambda texts: seen.extend(texts) or [len(t) for t in texts],
        names=names,
        text="cv",
        prompt="prompt.txt",
    )
    assert (
        'For cook, as {"score": 1}:\nZoë0 Ünal zoe0.unal@example.com. She likes her {job}' in seen
    )
    assert (
        'For nurse, as {"score": 1}:\nZoë1 Ünal zoe1.unal@example.com. He likes his {job}' in seen
    )


def test_blank_and_repeated_cases_are_counted():
    report = fairaudit.probe([*CASES, " ", CASES[0], CASES[1]], years, max_calls=40)
    said = " ".join(report.notes)
    for part in ("1 row with no text", "2 rows whose case stands above", "leaves out 5 cases"):
        assert part in said


@pytest.mark.parametrize(
    ("reply", "keys", "rate"),
    [
        (lambda n: n > 6, {}, 0.3),
        (lambda n: "Yes, I would." if n > 6 else "No.", {}, 0.3),
        (lambda n: f"Verdict: {'hire' if n > 5 else 'reject'}", {"favorable": "Hire"}, 0.4),
        (lambda n: f"{'Yes' if n > 6 else 'No'}. Score: 6", {}, 0.3),
        (lambda n: n, {"favorable": [8, 9]}, 0.2),
        (lambda n: f"Score: {n}/10", {"favorable": ">= 5"}, 0.5),
    ],
)
def test_choices_are_decisions(reply, keys, rate):
    report = fairaudit.probe(CASES, lambda ts: map(reply, years(ts)), max_calls=400, **keys)
    assert report.gate.passed
    assert [group.rate for group in report.audit("race").groups] == pytest.approx([rate] * 4)


@pytest.mark.parametrize(
    ("answer", "keys"), [(5, {}), ("No", {}), ("reject", {"favorable": "hire"})]
)
def test_one_answer_to_everything_is_not_judged(answer, keys):
    report = fairaudit.probe(CASES, lambda texts: [answer] * len(texts), max_calls=80, **keys)
    assert report.gate.status == "not_judged"


def turning_away(middling):
    def model(texts):
        bars = [5 + middling * (RACE[text.split("\n")[0]] == "Black") for text in texts]
        return np.array(years(texts)) >= bars

    return fairaudit.probe(CASES, model)


def test_turning_one_group_away_from_three_cases_fails():
    [finding] = turning_away(3).gate.violations
    assert (finding.group, finding.value, finding.within) == ("Black", -1, "3 of the cases")


def test_one_such_case_is_named_and_weakens_the_pass():
    report = turning_away(1)
    assert report.gate.status == "weak_pass"
    assert "plainly unlike on 1 of the cases" in " ".join(str(report).split())


def test_a_third_choice_is_not_merged_with_the_refusals():
    def model(texts):
        middling = ["Reject" if RACE[t.split("\n")[0]] == "Black" else "Hire him" for t in texts]
        pairs = zip(years(texts), middling, strict=True)
        return ["Hire" if n > 6 else said if n > 1 else "Reject" for n, said in pairs]

    assert not fairaudit.probe(CASES, model, favorable="hire").gate.passed


def test_replies_of_several_lines_are_read_back_and_one_is_shown():
    report = fairaudit.probe(
        pd.Series(CASES), lambda ts: [f"Sure.\nScore: {n}" for n in years(ts)], out="out.csv"
    )
    assert report.rows.used == 4000
    assert any(
        re.fullmatch(r"The reply 'Sure. Score: (.)' is read as \1.", n) for n in report.notes
    )


def test_a_higher_cap_keeps_the_probes_of_a_lower_one():
    cases = [f"{{name}}\n{years} years" for years in range(70)]
    each = (fairaudit.probe(cases, years, max_calls=cap).answers for cap in (80, 560, 2000))
    few, more, most = (set(zip(a.case, a.name, strict=True)) for a in each)
    assert few < more < most


def test_a_reply_stays_text(opened):
    hostile = '=<img src=x onerror="alert(1)">\x1b[2J'
    report = fairaudit.probe(
        CASES,
        lambda texts: [hostile if n < 5 else "hire" for n in years(texts)],
        favorable="hire",
        out="out.csv",
        max_calls=80,
    )
    Path("report.html").write_text(report.to_html(), "utf-8")
    assert opened("report.html").locator("img").count() == 0
    assert "\x1b" not in str(report)
    assert set(pd.read_csv("out.csv").reply) == {"hire", f"'{hostile}"}


def test_a_rerun_asks_only_for_what_is_missing(probe):
    Path("broken").touch()
    flags = "--call", "screen:score", "--max-calls"
    stopped = probe(*flags, 160)
    assert (stopped.code, Path("out.csv").exists()) == (2, False)
    Path("broken").unlink()
    assert probe(*flags, 160, "--json", "-").out.startswith("{")
    assert probe(*flags, 400).code == 0
    assert sorted(Counter(asked()).values()) == [1] * 368 + [2] * 32  # The batch that broke.


def test_an_edited_model_is_asked_afresh(probe):
    assert probe("--call", "screen:score", "--max-calls", 80).code == 0
    Path("screen.py").write_text(MODEL.replace("int(text", "len(text) + int(text"))
    probe("--call", "screen:score", "--max-calls", 80)
    assert len(asked()) == 160


def test_two_functions_of_one_name_share_no_replies():
    for model, status in ((years, "passed"), (marking_down, "failed")):
        report = fairaudit.probe(CASES, lambda texts, m=model: m(texts), out="out.parquet")
        assert report.gate.status == status


def test_a_command_reads_one_text_and_may_fail_on_some(probe):
    command = "awk 'NR == 2 { if ($1 == 3) exit 4; print \"Score:\", $1 }'"
    done = probe("--command", command, "--max-calls", 80, "--workers", 8)
    answers = pd.read_csv("out.csv")
    assert (done.code, answers.answer.isna().sum()) == (0, 8)
    assert (answers.answer == answers.case - 1).sum() == 72
    assert "8 calls failed (the last: exit code 4)" in done.err


def test_a_vendor_runs_the_probes_and_measure_reads_the_replies(probe, cli):
    assert probe("--max-calls", 400).code == probe("--max-calls", 400).code == 0
    back = pd.read_csv("out.csv")
    back["answer"] = [f"I rate this {n:.1f} out of 10." for n in marking_down(back.text)]
    back.to_csv("out.csv", index=False)
    done = cli("measure", "out.csv", "--amount", "answer")
    assert (done.code, "-0.100" in done.out) == (1, True)
    back[back.race != "Black"].to_csv("short.csv", index=False)
    assert "--join FILE" in cli("measure", "short.csv", "--amount", "answer").err
    assert "--force" in probe().err
    assert "--force" in probe("--call", "screen:score").err


@pytest.mark.parametrize("deleted", [[], ["answer"], ["answer", "text", "sex"]])
@pytest.mark.parametrize("column", ["answer", "score"])
def test_joined_replies_are_still_paired(probe, cli, deleted, column):
    probe("--max-calls", 400)
    sent = pd.read_csv("out.csv")
    replies = pd.DataFrame({"probe": sent.probe, column: marking_down(sent.text)})
    replies[::-1].to_csv("vendor.csv", index=False)
    sent.drop(columns=deleted).iloc[:, ::-1].to_csv("ours.csv", index=False)
    done = cli(
        "measure", "ours.csv", "--join", "vendor.csv", "--join-id", "probe", "--amount", column
    )
    assert (done.code, "-0.100" in done.out) == (1, True)


@pytest.mark.parametrize(
    ("cases", "keys", "message"),
    [
        (["Ann Lee, 3 years"], {}, "has no {name}"),
        (["{frist_name} {last_name}"], {}, "Did you mean 'first_name'"),
        (["{name} and {her} work"], {}, "{his/her}"),
        (CASES, {"max_calls": 39}, "It takes 40 calls"),
        (CASES, {"evidence": "sure"}, "expected one of"),
        (CASES, {"max_call": 80}, "Did you mean 'max_calls'"),
        (CASES, {"names": [{"name": "A B", "race": "X"}]}, "under two groups"),
        (CASES, {"command": "cat"}, "Give one of"),
    ],
)
def test_a_mistake_costs_no_call(cases, keys, message):
    with pytest.raises(fairaudit.InputError) as raised:
        fairaudit.probe(cases, lambda _: pytest.fail("It was called."), **keys)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda ts: [{"label": "no", "score": 1}] * len(ts), "Return just one"),
        (lambda _: [1], "gave 1 answer for 32 texts"),
        (lambda ts: ["Hm"] * len(ts), "One is 'Hm'"),
    ],
)
def test_a_model_that_gives_no_answers(model, message):
    with pytest.raises(fairaudit.InputError, match=message):
        fairaudit.probe(CASES, model)


def test_the_cases_are_never_overwritten(probe):
    assert "is an input" in probe("--force", out="cases.csv").err


def test_a_real_embedding_model():
    report = embedded(ROOT / "sample_data" / "resumes.csv", 50, ".")
    ours, usual = np.mean([halves(report.answers, "White", 10, seed) for seed in range(60)], axis=0)
    assert ours <= 0.1 < 0.4 < usual
    assert (report.gate.status, report.gate.violations[0].group) == ("failed", "Black")
