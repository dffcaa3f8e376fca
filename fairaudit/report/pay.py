"""The figures of a statutory pay gap report, as a part of an audit."""

from fairaudit.report.figures import UNDEFINED, formatted
from fairaudit.report.page import Page
from fairaudit.results.pay import PayCategory, PayReport
from fairaudit.wording import counted, listing

LAWS = {
    "eu-pay": "Article 9 of Directive (EU) 2023/970",
    "uk-pay": "the Equality Act 2010 (Gender Pay Gap Information) Regulations 2017",
}
_REACHED = "reached"
_MOST_CATEGORIES = 24  # On a screen. A page lists them all.


def add_pay_report(page: Page, pay: PayReport) -> None:
    page.heading(f"Pay gaps under {LAWS[pay.law]}")
    others = ""
    if pay.others:
        people = counted(pay.others, "person", "people")
        others = f" They leave out {people} of another or an unknown sex."
    page.paragraph(
        f"The figures cover {pay.women:,} women and {pay.men:,} men.{others} A gap is a share of "
        "men's pay, and is positive where women get less.",
        "  ",
    )
    rows = [[f"Gap, {pay.basis}" if pay.basis else "Gap", "Mean", "Median"]]
    rows += [[gap.name, _gap(gap.mean_gap), _gap(gap.median_gap)] for gap in pay.gaps]
    if pay.yearly:
        gap = pay.yearly.gaps[0]
        rows.append([f"Pay, {pay.yearly.basis}", _gap(gap.mean_gap), _gap(gap.median_gap)])
    page.table(rows)
    rows = [[f"{q.name} quartile", f"{q.women:.1%}", f"{q.men:.1%}"] for q in pay.quartiles]
    page.gap()
    page.table([["Share of each pay quartile", "Women", "Men"], *rows])
    if receiving := pay.receiving:
        kind = "variable pay" if pay.law == "eu-pay" else "a bonus"
        page.gap()
        page.table(
            [
                ["Share of each sex", "Women", "Men"],
                [f"Got {kind}", f"{receiving.women:.1%}", f"{receiving.men:.1%}"],
            ]
        )
    if pay.categories:
        _add_categories(page, pay)
    if page.roomy:
        page.paragraph(
            "People with equal pay at the edge of a quartile are shared across it in proportion to "
            f"their sex. A gap is {UNDEFINED} where so few people stand behind it that it would "
            "give their pay away, or where men's figure is 0."
        )


def _add_categories(page: Page, pay: PayReport) -> None:
    def row(category: PayCategory) -> list[str]:
        parts = [_gap(category.basic_gap), _gap(category.variable_gap)] if pay.gaps[1:] else []
        trigger = {True: _REACHED, False: "no", None: UNDEFINED}[category.triggered]
        counts = f"{category.women:,}", f"{category.men:,}"
        cells = [category.name, *counts, _gap(category.mean_gap), *parts, trigger]
        if is_adjusted:
            cells.append(_gap(category.adjusted_gap) if category.triggered else "")
        return cells

    is_adjusted = any(category.adjusted_gap is not None for category in pay.categories)
    page.heading("Mean gaps by category of worker")
    shown = pay.categories
    if not page.is_long and len(shown) > _MOST_CATEGORIES:
        shown = sorted(shown, key=lambda c: not c.triggered)[:_MOST_CATEGORIES]
    parts = ["Basic", "Variable"] if pay.gaps[1:] else []
    titles = ["Category", "Women", "Men", "Pay", *parts, "5% trigger"]
    if is_adjusted:
        titles.append("Adjusted")
    page.table([titles, *map(row, shown)], [_REACHED])
    page.more(len(pay.categories) - len(shown), "more category", "more categories")
    add_trigger(page, pay)


def add_trigger(page: Page, pay: PayReport) -> None:
    if reached := [category.name for category in pay.categories if category.triggered]:
        page.paragraph(
            f"The gap is at least 5% in {listing(reached)}. Under Article 10, such a gap calls for "
            "a joint pay assessment unless it is justified on objective, gender-neutral grounds or "
            "remedied within six months of this report.",
            "  ",
        )


def _gap(share: float | None) -> str:
    return formatted(share, "z.2%")
