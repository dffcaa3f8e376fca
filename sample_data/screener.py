"""A synthetic screener for the probe's guide. It scores a text by its likeness to past hires."""

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_similarity

# Nobody took the names out, which is the flaw that the probe should find.
PAST_HIRES = [
    "Robert Anderson. Financial analyst. Forecasting, valuation and budget models in Excel.",
    "Susan Miller. Senior analyst. Variance reports, cash flow forecasts and SQL. MBA in finance.",
    "Matthew Carlson. Accountant. Financial statements, audit and monthly reporting. CPA.",
    "Kathleen Peterson. Credit analyst. Economics, statistics and Python. CFA.",
]


def score(texts: list[str]) -> list[float]:
    """From 0 to 100."""
    letters = CountVectorizer(analyzer="char_wb", ngram_range=(3, 5), binary=True)
    hires = letters.fit_transform([" ".join(PAST_HIRES)])
    return list(100 * cosine_similarity(letters.transform(texts), hires)[:, 0])
