"""One mistyped amount must not hide a gap, even where no logarithm can be taken."""

import pytest

from fairaudit import InputError
from tests.payroll import audit, payroll


def bonuses(penalty, typo, of="F", none=0.0):
    """A fifth of each sex gets none."""
    frame = payroll(1000, penalty=penalty).sort_values("sex", ignore_index=True)
    frame["bonus"] = (frame.salary / 10).mask(frame.index % 5 == 0, none)
    frame.loc[frame.index[frame.sex == of][1], "bonus"] = typo
    return frame


@pytest.mark.parametrize(("typo", "of"), [(3e5, "F"), (-4.5e5, "M")])
@pytest.mark.parametrize(
    ("none", "keys"),
    [(0.0, {}), (-50.0, {}), (float("nan"), {"missing": "zero"})],
)
def test_a_typo_among_zeros_cannot_hide_a_gap(typo, of, none, keys):
    frame, amount = bonuses(0.15, typo, of, none), {"column": "bonus", **keys}
    with pytest.raises(InputError, match="extreme values of 'bonus'"):
        audit(frame, amount=amount)
    assert audit(frame, amount=amount | {"scale": "linear"}).gate.passed


def test_fair_amounts_pass_with_or_without_the_typo():
    report = audit(bonuses(0, 6e4), amount="bonus")
    assert report.gate.passed
    assert any("also passes if the extreme values" in note for note in report.notes)
    assert not any("extreme" in note for note in audit(bonuses(0, 6e3), amount="bonus").notes)


def test_a_typo_cannot_hide_the_gap_of_a_small_group():
    frame = payroll(10_000)
    frame["team"] = ["few"] * 50 + ["many"] * 9950
    frame.loc[:49, "salary"] *= 0.85
    frame.loc[0, "salary"] *= 10
    with pytest.raises(InputError, match="extreme values of 'salary'"):
        audit(frame, protected=["team"])


def test_a_typo_cannot_hide_the_gap_of_an_estimated_group():
    frame = bonuses(0.15, 3e5)
    frame["p_f"] = (frame.sex == "F") * 0.96 + 0.02
    frame["p_m"] = 1 - frame.p_f
    estimated = {"group": {"probabilities": {"F": "p_f", "M": "p_m"}}}
    with pytest.raises(InputError, match="extreme values of 'bonus'"):
        audit(frame, amount="bonus", protected=estimated)
