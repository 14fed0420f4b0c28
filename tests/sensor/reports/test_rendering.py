import base64
import re
from xml.etree import ElementTree

import numpy as np

from sensor.reports.document import Bars, Grid, Lines, Report, Section
from sensor.reports.html import as_html
from sensor.reports.terminal import as_text

HOSTILE = "<script>alert(1)</script>\x1b[2J $\\wrong{$ \"'&"


def report(text):
    items = [
        Grid(text, [text, "n"], [[text, np.int64(12345)], ["b", np.nan], ["c", np.float32(0.5)]]),
        Bars(text, [text], {text: [1], "other": [np.nan]}),
        Lines(text, text, text, {text: ([0, 1], [0, 1])}),
    ]
    return Report(text, text, [Section(text, text, items)])


def test_text_is_aligned_and_numbers_are_formatted():
    assert as_text(report("a")).splitlines()[-4:] == [
        "  a       n",
        "  a  12,345",
        "  b       -",
        "  c  0.5000",
    ]


def test_text_stays_text():
    assert "\x1b" not in as_text(report(HOSTILE))
    page = as_html(report(HOSTILE))
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_a_page_is_self_contained_and_repeatable():
    page = as_html(report(HOSTILE))
    links = re.findall(r'(?:src|href)="([^"]*)"', page)
    images = [base64.b64decode(link.partition(",")[2]) for link in links if link.startswith("data:image/svg")]
    assert [link for link in links if not link.startswith("data:")] == ["#section-1"]
    assert [ElementTree.fromstring(image).tag.endswith("svg") for image in images] == [True, True]
    assert page == as_html(report(HOSTILE))
