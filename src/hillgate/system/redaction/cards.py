"""Payment card numbers. A check that an answer has none would publish the one that it found."""

import re
from collections.abc import Iterator

_FEWEST_DIGITS = 13
_AS_ZEROS = bytes.maketrans(b"123456789", b"000000000")
# Models also write typographic spaces and dashes.
_GAP = "[ \u00a0\u2009\u202f\u2011\u2013-]"
_EIGHT_DIGITS = re.compile(f"[0-9][0-9]{{3}}{_GAP}?[0-9]{{4}}")
# Not part of a longer number, a decimal or an id. It looks ahead, so that candidates may overlap.
_CANDIDATE = re.compile(
    r"(?:(?<![A-Za-z0-9])(?<![0-9][.-])|(?<=\\[nrt]))"
    rf"(?=(\d{{13,19}}|\d{{4}}({_GAP})"
    r"(?:\d{4}\2\d{4}\2\d{3,4}|\d{6}\2\d{4,5}))(\2\d{3})?"
    r"(?![A-Za-z0-9]|\.\d|-[0-9a-f]{4}))",
    re.ASCII,
)
_ISSUED = re.compile(
    r"4(\d{12}|\d{15}|\d{18})"  # Visa
    r"|(5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}"  # Mastercard
    r"|(220[0-4]|5018|5020|5038|5893|6304|6759|676[1-3])\d{12}"  # Mir and Maestro
    r"|3[47]\d{13}"  # American Express
    r"|(30[0-5]|3[689]\d)(\d{11}|\d{13})"  # Diners Club
    r"|(352[89]|35[3-8]\d|6011|64[4-9]\d|6[25]\d\d)\d{12,15}"  # JCB, Discover and UnionPay
)


def may_hold_number(text: str) -> bool:
    """Whether it has enough digits in a row, apart from separators."""
    digits_alike = text.encode("ascii", "replace").translate(_AS_ZEROS, delete=b" -?")
    return b"0" * _FEWEST_DIGITS in digits_alike


def number_spans(text: str) -> Iterator[tuple[int, int]]:
    if not (first := _EIGHT_DIGITS.search(text)):
        return
    for found in _CANDIDATE.finditer(text, first.start()):
        # Three more digits may be the number's end, or its security code.
        for end in {found.end(1), max(found.end(1), found.end(3))}:
            digits = re.sub(_GAP, "", text[found.start() : end])
            if _ISSUED.fullmatch(digits) and _passes_luhn(digits) and not _is_barcode(digits):
                yield found.start(), end


def _passes_luhn(digits: str) -> bool:
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (doubled + sum(map(int, digits[::-2]))) % 10 == 0


def _is_barcode(digits: str) -> bool:
    """An EAN-13 from Germany or Japan starts with a 4 too."""
    weighted = sum(map(int, digits[::2])) + 3 * sum(map(int, digits[1::2]))
    return len(digits) == 13 and weighted % 10 == 0
