"""From names and ZIP codes as people type them to the keys of the Census tables."""

import re
import unicodedata

from fairaudit.values import MISSING_MARKERS, tidy

_SUFFIXES = frozenset("CPA DDS ESQ II III IV JNR JR JUNIOR MD PHD SNR SR".split())
# Each is a surname too, but says nothing as a part of a longer one.
_PARTICLES = frozenset(
    "AL BIN DA DE DEL DELA DER DI DOS DU EL LA LAS LOS MAC MC ST VAN VON Y".split()
)
NO_SURNAME = MISSING_MARKERS - {"na", "nan", "null"}  # People have these three.
# Letters that Unicode does not write as a plain letter with a mark.
_LETTERS = str.maketrans({"Æ": "AE", "Ð": "D", "Đ": "D", "Ł": "L", "Ø": "O", "Œ": "OE", "Þ": "TH"})
_ZIP_PLUS_FOUR = re.compile(r"([0-9]{3,5})(?:\s*[-\u2013+ ]\s*[0-9]{0,4})?|([0-9]{3,5})[0-9]{4}")
_ZCTA = re.compile(r"(?:ZCTA5 |\w+US)([0-9]{5})")


def surname_keys(text: str) -> list[str]:
    """The whole name in plain capitals, and then each part of a compound one.

    'García-López Jr.' gives GARCIALOPEZ, GARCIA and LOPEZ. A blank gives nothing.
    """
    if tidy(text).casefold() in NO_SURNAME:
        return []
    letters = unicodedata.normalize("NFKD", text).upper().translate(_LETTERS)
    words = re.findall("[A-Z]+", re.sub(r"[^A-Z\s,/\u2010-\u2015-]", "", letters))
    while len(words) > 1 and words[-1] in _SUFFIXES:
        words.pop()
    parts = [word for word in words if len(word) > 1 and word not in _PARTICLES]
    return ["".join(words), *(parts if len(words) > 1 else [])] if words else []


def zip_keys(text: str) -> list[str]:
    """The five digits, from '02134-1001', '021341001', '2134', '2134.0' or 'ZCTA5 02134'."""
    if len(text) == 5 and text.isascii() and text.isdecimal():
        return [text]
    cell = re.sub(r"[.,]00?$", "", tidy(text).strip("'=\""))
    cell = re.sub(r"(?<=[0-9])[,.](?=[0-9]{3})", "", cell)  # Shown with a thousands mark.
    found = _ZIP_PLUS_FOUR.fullmatch(cell) or _ZCTA.fullmatch(cell)
    return [found[found.lastindex or 1].zfill(5)] if found else []
