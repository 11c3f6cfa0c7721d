"""Times, lengths of time and names, as a reader is told them. Every time is UTC."""

from datetime import datetime, timedelta

from quorumwatch.streams.wording import duration, plural


def moment(at: datetime | None) -> str:
    return at.isoformat(" ", "seconds")[:19] if at else "-"


def period(start: datetime, end: datetime) -> str:
    first, last = moment(start), moment(end)
    if first == last:
        return f"{first} UTC"
    return f"{first} to {last.partition(' ')[2] if start.date() == end.date() else last} UTC"


def seconds(length: float) -> str:
    return duration(length * 1000)


def ago(at: datetime, now: datetime) -> str:
    """How long ago, no finer than a minute, so that a live page does not change at every refresh."""
    minutes = (now - at) // timedelta(minutes=1)
    if minutes < 1:
        return "less than a minute ago"
    if minutes < 120:
        return f"{plural(minutes, 'minute')} ago"
    return f"{minutes // 60} hours ago" if minutes < 48 * 60 else f"{minutes // (24 * 60):,} days ago"


def when(at: datetime, now: datetime | None) -> str:
    """A live view, which has a `now`, tells how long ago. A report on files tells the time."""
    return ago(at, now) if now else f"at {moment(at)} UTC"


def words(name: str) -> str:
    """An identifier, such as the name of a cause from a later release, as a phrase."""
    return name.replace("_", " ").replace(".", " ")


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    """The text with a full stop. Its first word may be a member's name, so that stays as it is."""
    return text if text.endswith((".", "?", "!")) else f"{text}."
