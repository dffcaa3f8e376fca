"""A mark must stand where its axis's labels say that its value is."""

import re
from math import inf
from xml.etree import ElementTree

import pytest

from fairaudit.report.plotting import Axis, Look, Panel, draw

DOT, LINE = Look("red", "circle"), Look("blue", dashes="solid")


def drawn(panel):
    return ElementTree.fromstring(draw([panel], 200, "A <b>chart</b>", [("<i>&", DOT)]))


def place(element):
    return tuple(
        map(float, re.match(r"translate\((.+?) (.+?)\)", element.get("transform")).groups())
    )


def labels(svg):
    return {text.text: place(text) for text in svg.iter("text")}


def test_a_point_stands_at_its_labels_and_text_stays_text():
    panel = Panel(Axis("", 0, 1000), Axis("", 0, 1, percent=True), "</svg>")
    panel.plot([300], [0.4], DOT)
    svg = drawn(panel)
    at = labels(svg)
    assert place(svg.find("path[@fill='red']")) == pytest.approx((at["300"][0], at["40%"][1]))
    assert at["0"][0] < at["1,000"][0]
    assert at["100%"][1] < at["0%"][1]
    assert {"</svg>", "<i>&"} <= at.keys()


def test_a_point_beyond_the_axis_is_an_arrow_at_its_end():
    panel = Panel(Axis("", 0, 2), Axis())
    panel.plot([7], [5], DOT)
    panel.plot([1, inf], [5, 5], LINE)
    svg = drawn(panel)
    end = labels(svg)["2.0"][0]
    assert place(svg.find("path[@stroke='red']"))[0] == end
    assert svg.find("polyline").get("points").split()[1].startswith(f"{end},")


def test_a_missing_value_breaks_the_line():
    panel = Panel(Axis(), Axis())
    panel.plot(range(5), [1, 2, None, 2, 1], LINE)
    assert [len(own.get("points").split()) for own in drawn(panel).iter("polyline")] == [2, 2]


@pytest.mark.parametrize("values", [[], [0], [-3, -3], [1e-7, 3e-7], [-2e9, 5e9], [0.7, 0.7001]])
def test_any_range_has_a_few_distinct_labels(values):
    panel = Panel(Axis(labels={}), Axis())
    panel.plot(values, values, DOT)
    texts = [own.text for own in drawn(panel).iter("text") if own.get("text-anchor") == "end"]
    assert 2 <= len(set(texts)) == len(texts) <= 8
