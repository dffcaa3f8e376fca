"""Which way a score points is never guessed."""

import numpy as np
import pandas as pd
import pytest


def scores(name, agreement=1):
    """Synthetic: B's scores are higher, and `repaid` follows them as `agreement` says."""
    random = np.random.default_rng(0)
    group = np.repeat(["A", "B"], 300)
    score = random.uniform(0, np.where(group == "A", 0.2, 0.4))
    repaid = random.random(600) < 0.5 + 2 * agreement * (score - 0.15)
    frame = pd.DataFrame({"group": group, name: score, "repaid": repaid, "x": random.random(600)})
    frame.to_csv("data.csv", index=False)
    return ["data.csv", "--protected", "group", "--score", name]


@pytest.mark.parametrize("name", ["pd", "apr", "risk", "p_default", "decile_score", "x1", "prob"])
@pytest.mark.parametrize("cutoff", [[], ["--threshold", 0.15], ["--top", 0.2]])
def test_an_unclear_direction_is_asked_for(cli, name, cutoff):
    result = cli("measure", *scores(name), *cutoff)
    assert (result.code, "higher_is" in result.err) == (2, True)
    assert cli("measure", *scores(name), *cutoff, "--higher-is", "unfavorable").code == 1


@pytest.mark.parametrize("name", ["score", "credit_score", "p_repay", "fair_score", "Score v2"])
def test_a_plain_name_needs_no_direction(cli, name):
    result = cli("measure", *scores(name), "--threshold", 0.15)
    assert (result.code, "0.15 or more is favorable" in result.text) == (1, True)


@pytest.mark.parametrize(
    ("name", "agreement", "code"), [("x1", 1, 1), ("x1", 0, 2), ("x1", -1, 2), ("score", -1, 2)]
)
def test_labels_settle_it_only_where_they_agree(cli, name, agreement, code):
    flags = [*scores(name, agreement), "--threshold", 0.15, "--label", "repaid"]
    assert cli("measure", *flags).code == code


@pytest.mark.parametrize(
    "flags",
    [
        ["explain", "--threshold", 0.15],
        ["mitigate", "--threshold", 0.15],
        ["mitigate", "--top", 0.2, "--label", "repaid"],
    ],
)
def test_every_command_asks(cli, flags):
    result = cli(flags[0], *scores("pd", agreement=0), *flags[1:])
    assert (result.code, "higher_is" in result.err) == (2, True)


def test_init_leaves_the_direction_to_fill_in(cli):
    result = cli("init", *scores("pd"), "--threshold", 0.15)
    assert (result.code, "Fill in score.higher_is" in result.err) == (0, True)
    assert cli("measure").code == 2
