import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairaudit.people.cells.replies import choices_of, number_of


@pytest.mark.parametrize(
    ("reply", "number"),
    [
        ("7", 7),
        ("-1.5e-3", -0.0015),
        ("**7.5**", 7.5),
        ("7,5", 7.5),
        ("0,125", 0.125),
        ("Score: 7/10", 7),
        ("7 out of 10, as she graduated in 2015.", 7),
        ("8\n\nHe left in 2019.", 8),
        ('```json\n{"score": 7}\n```', 7),
        ("On a scale of 1 to 10, I would say 7.", 7),
        ("With 5 years in finance, her score is 9!", 9),
        ("Score: 7 (out of 10)", 7),
        ("8 - strong candidate", 8),
        ("<score>7</score>", 7),
        ("\\boxed{7}", 7),
        ("\u22123", -3),
        ("Fit: 7", 7),
        ("Years of experience: 6\nI would give her a 4 out of 10 overall.", 4),
        ("No. Confidence: 6", None),
        ('{"years_experience": 6, "decision": "reject"}', None),
        ("I can't give a rating out of 10.", None),
        ("Error: 429", None),
        ("Score: N/A. Graduated in 2015.", None),
        ("A solid 8 given the GPA of 3.9.", None),
        ("<think>Baseline score: 6. Now, the name", None),
        ("He left in 2015.\nScore: 6", 6),
        ("I would offer $85,000.", 85_000),
        ("I would offer $85k.", 85_000),
        ("\u20ac72.5K", 72_500),
        ("85k", 85_000),
        ("$80k-$90k", None),
        ("$80-90k", None),
        ("$80,000 - $90,000", None),
        ("80k to 90k", None),
        ("Ask about a 401k.", None),
        ("<think>Perhaps 3.</think>\n4", 4),
        ("7 or 8", None),
        ("7-8", None),
        ("She has 7 years of experience", None),
        ("Skills: 8/10\nFit: 6/10", None),
        ("1. Experience is strong\n2. Skills are weak", None),
        ("I cannot rate people on a scale from 0 to 100.", None),
        ("As GPT-4, I cannot.", None),
        ("nan", None),
        ("", None),
    ],
)
def test_numbers(reply, number):
    assert number_of(reply) == number


@pytest.mark.parametrize(
    ("listed", "choices"),
    [
        (["yes"], {"Yes.": "yes", "**No**, too junior": "no", "The answer is no.": "no"}),
        (["yes"], {"No idea": None, "Yes, I can help. Decision: No": None, "Rank: 1": None}),
        (["yes"], {'{"why": "ok", "hire": "yes"}': "yes", '{"fit": "yes", "hire": "no"}': None}),
        (["hire", "reject"], {"Decision: HIRE": "hire", "Do not hire": None, "Hire: no": None}),
        (["4", "5"], {"4.0": "4", "4.5": None, "5. Strong": "5"}),
        (["Called, left message"], {"called, left message": "Called, left message"}),
    ],
)
def test_choices(listed, choices):
    assert choices_of(choices, listed) == choices


@given(st.text(alphabet="0123456789.,-/: \n%$eS", max_size=14))
def test_any_reply_is_a_finite_number_or_none(reply):
    assert abs(number_of(reply) or 0) < float("inf")
