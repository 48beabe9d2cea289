"""Dates, as spreadsheets and statistics packages write them."""

import re
from datetime import datetime

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: number for number, name in enumerate(_NAMES.split(), 1) for end in (3, None)} | {"sept": 9}
_NAME = rf"(?P<name>(?i:{'|'.join(_MONTHS)}))\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = r"(?:[ T:](?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)? ?(?P<half>[AP]M)?Z?)?"
_FORMS = [
    re.compile(form + _TIME, re.ASCII)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"(?P<left>\d\d?)([-/.])(?P<right>\d\d?)\2{_YEAR}",
        rf"(?P<day>\d\d?)([-/ ]?){_NAME}\2{_YEAR}",
        rf"{_NAME}[- ](?P<day>\d\d?)(?:-|,? ){_YEAR}",
        rf"(?P<year>\d{{4}})([-/ ]){_NAME}\2(?P<day>\d\d?)",
    )
]


def days_since_1970(cell: str, day_first: bool) -> float:
    """Raises ValueError if the cell is no date, or the calendar has no such day."""
    match = next((found for form in _FORMS if (found := form.fullmatch(cell))), None)
    if match is None:
        raise ValueError(cell)
    parts = match.groupdict("0")
    if "left" in parts:
        parts |= zip(("day", "month") if day_first else ("month", "day"), (parts["left"], parts["right"]))
    year = int(parts["year"]) if len(parts["year"]) == 4 else datetime.strptime(parts["year"], "%y").year
    month = _MONTHS[parts["name"].lower()] if "name" in parts else int(parts["month"])
    hour = int(parts["hour"])
    if parts["half"] in ("AM", "PM"):
        hour = hour % 12 + 12 * (parts["half"] == "PM")
    moment = datetime(year, month, int(parts["day"]), hour, int(parts["minute"]), int(parts["second"]))
    return (moment - datetime(1970, 1, 1)).total_seconds() / 86400
