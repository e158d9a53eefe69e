"""Dates and times in a text, and how far they are from the clock of the try that wrote them."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime, timezone
from typing import NamedTuple

from hillgate.results.captures import Clock

_DAY = 86_400
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)"
)
_WEEKDAY = r"(?:(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_YEAR = r"20\d\d"
_HOUR = r"(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d{1,9})?)?(?:[ \u202f]?([AP]M|[ap]m))?"
_DAY_OF_MONTH = rf"(?:{_MONTH} {{1,2}}\d\d?|\d\d? {_MONTH})"
_DATE = rf"(?:{_YEAR}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]{_YEAR}|{_DAY_OF_MONTH},? {_YEAR})"
# As in a file's name.
_COMPACT = rf"({_YEAR}-?\d\d-?\d\d)[T_-]?(\d\d)-?(\d\d)-?(\d\d)(?:[_.-]?\d{{6}})?"
_EPOCH = r"(?:1[7-9]|2\d)\d{8}(?:\d{3}){0,3}(?:\.\d{1,9})?"
# It may follow an escape such as \n. A time zone is left to the text around it. These two are
# slow to compile and most runs need neither, so they stay text.
TIME = (
    r"(?a)(?=[\dADFJMNOSTW])(?:(?<![A-Za-z\d])|(?<=\\[nrt]))"
    rf"(?:{_COMPACT}|(?:{_WEEKDAY},? )?"
    rf"(?:{_DATE}(?:(?:T|,? (?:at )?){_HOUR})?|{_DAY_OF_MONTH} {_HOUR} (?:[A-Z]{{3,4}} )?{_YEAR})"
    rf"|{_HOUR}|{_EPOCH})(?![A-Ya-z\d])"
)
# Also the parts of a date that a model writes in prose.
MENTION = rf"{TIME}|\b(?:{_DAY_OF_MONTH}|{_WEEKDAY}\b)"


class _Reading(NamedTuple):
    """A time as if it were in UTC, and its smallest unit, both in seconds."""

    seconds: int
    unit: int


def form_of(time: str) -> str:
    """Equal for two times in the same format."""
    if re.fullmatch(_EPOCH, time):
        # A float is written without its last zeros.
        time = re.sub(r"\.\d+", ".0", time)
    time = re.sub(_MONTH, lambda name: "Month" if name[0][3:] else "Mth", time)
    time = re.sub(rf"{_WEEKDAY}\b", lambda name: "Weekday" if name[0][3:] else "Wkd", time)
    return re.sub(r"\d", "0", time.replace("PM", "AM").replace("pm", "am"))


def date_in(time: str) -> str:
    """The text without its time of day."""
    return re.sub(_HOUR, "", time)


def is_same_distance(old: str, old_clock: Clock, new: str, new_clock: Clock) -> bool:
    """Whether both are in one form, and can be the same distance from their tries' clocks."""
    if form_of(old) != form_of(new):
        return False
    before, after = dict(_readings(old)), dict(_readings(new))
    for order in before.keys() & after.keys():
        least, most = _distances(before[order], old_clock)
        new_least, new_most = _distances(after[order], new_clock)
        # The two ranges overlap if this range of their differences holds 0.
        low, high = new_least - most, new_most - least
        if high % _DAY <= high - low if order == "time of day" else low <= 0 <= high:
            return True
    return False


def _distances(reading: _Reading, clock: Clock) -> tuple[int, int]:
    """The least and the most, since the agent read the clock at some moment of that span."""
    first, last = (int(moment // reading.unit) * reading.unit for moment in clock)
    return reading.seconds - last, reading.seconds - first


def _readings(time: str) -> Iterator[tuple[str, _Reading]]:
    """By the order of its fields: 01/02/2027 has two readings."""
    if compact := re.fullmatch(_COMPACT, time):
        day = compact[1].replace("-", "")
        time = f"{day[:4]}-{day[4:6]}-{day[6:]} {':'.join(compact.groups()[1:])}"
    elif re.fullmatch(_EPOCH, time):
        yield "epoch", _Reading(int(time[:10]), 1)
        return
    in_day = _time_of_day(time)
    if not (numbers := [int(number) for number in re.findall(r"\d+", date_in(time))]):
        yield "time of day", in_day
        return
    if month := re.search(_MONTH, time):
        numbers.insert(0, _MONTHS.index(month[0][:3]) + 1)
    for order in ("mdy",) if month else ("ymd",) if numbers[0] > 99 else ("mdy", "dmy"):
        with contextlib.suppress(ValueError):
            fields = dict(zip(order, numbers, strict=True))
            midnight = datetime(fields["y"], fields["m"], fields["d"], tzinfo=timezone.utc)
            yield order, _Reading(int(midnight.timestamp()) + in_day.seconds, in_day.unit)


def _time_of_day(time: str) -> _Reading:
    if not (found := re.search(_HOUR, time)):
        return _Reading(0, _DAY)
    hours, minutes, seconds = (int(field or 0) for field in found.groups()[:3])
    if half := found[4]:
        hours = hours % 12 + 12 * (half.upper() == "PM")
    return _Reading(hours * 3600 + minutes * 60 + seconds, 1 if found[3] else 60)
