"""Times, in the spellings that logs and spreadsheets have."""

import polars as pl

_SINCE_2001 = 1e9  # seconds; a smaller number is a duration
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "KST": 9, "EST": -5}
_ZONES |= {"EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}  # CST and IST each name several
_CLOCKS = (" %H:%M:%S%.f%#z", " %H:%M:%S%.f", " %H:%M%#z", " %H:%M", " %I:%M:%S %p%#z", " %I:%M:%S %p", " %I:%M %p", "")
_USUAL = [f"%Y-%m-%d{gap}%H:%M:%S%.f{zone}" for zone in ("%#z", "") for gap in "T "]  # these need no tidying
_DATES = {
    r"^\d{4}-": ["%Y-%m-%d"],
    r"^\d{4}/": ["%Y/%m/%d"],
    r"^\d\d?\.\d\d?\.\d{4}": ["%d.%m.%Y"],
    r"^\d\d? \w": ["%d %B %Y"],
    r"^\d\d/\w{3}/": ["%d/%b/%Y"],
    r"^[A-Z]": ["%B %d %Y"],
    r"^\d\d?/\d\d?/\d{4}": ["%m/%d/%Y", "%d/%m/%Y"],
}
_TIDYING = {
    r"^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? | \(.*\)$|\[.*\]$": "",
    r"(:\d\d),(\d)": "${1}.${2}",
    r"(\d)(?:T|, | at )|(/\d{4}):": "${1}${2} ",
    r" ?(?:GMT|UTC)?([+-]\d\d:?\d\d)(?: [A-Z]{3,4})?$": "${1}",
} | {rf"([\dM]) ?{zone}$": f"${{1}}{hours:+03}00" for zone, hours in _ZONES.items()}


def time(cells: pl.Series) -> pl.Series:
    """A number counts from 1970, in seconds or a thousandth of them. With no zone it is UTC. The rest is unknown."""
    if cells.dtype == pl.Date:
        cells = cells.cast(pl.Datetime)
    if cells.dtype == pl.Datetime:
        return cells.dt.convert_time_zone("UTC").dt.cast_time_unit("us")
    number = pl.first().cast(pl.Float64, strict=False)
    seconds = number / 1000 ** ((number / _SINCE_2001).log10() / 3).floor().clip(0, 3)
    counted = pl.when(seconds.is_between(_SINCE_2001, 10 * _SINCE_2001)).then((seconds * 1e6).round().cast(pl.Int64))
    times = cells.to_frame().select(counted.cast(pl.Datetime("us", "UTC"))).to_series()
    if cells.dtype != pl.String:
        return times
    for form in _USUAL:
        if times.count() < cells.count():
            times = times.fill_null(_parsed(cells, form))
    texts = cells.set(times.is_not_null(), None)
    if not texts.count():
        return times
    distinct = texts = texts.drop_nulls().unique()
    for pattern, tidy in _TIDYING.items():
        texts = texts.str.replace_all(pattern, tidy)
    others = times.clear(len(texts))
    for start, dates in _DATES.items():
        if (own := texts.set(~texts.str.contains(start).fill_null(False), None)).count():
            others = others.fill_null(_surest([_with_any_clock(own, date) for date in dates]))
    return times.fill_null(cells.replace_strict(distinct, others, default=None))


def _parsed(texts: pl.Series, form: str) -> pl.Series:
    return texts.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False)


def _with_any_clock(texts: pl.Series, date: str) -> pl.Series:
    times = _parsed(texts, date + _CLOCKS[0])
    for clock in _CLOCKS[1:]:
        if times.count() < texts.count():
            times = times.fill_null(_parsed(texts, date + clock))
    return times


def _surest(readings: list[pl.Series]) -> pl.Series:
    """Day or month first? Only a date that is impossible one way can tell."""
    best, *others = sorted(readings, key=lambda times: -times.count())
    return best.clear(len(best)) if others and others[0].count() == best.count() else best
