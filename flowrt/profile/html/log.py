"""The events that the page shows. The end of a run that did not finish is one of them."""

from flowrt.profile.html.packing import Json
from flowrt.text import glimpse, printable
from flowrt.trace.history import History
from flowrt.trace.records import Event

MOST_EVENTS = 5000
_LONGEST_TEXT = 400
_GRAVITY = {"critical": 3, "error": 3, "warning": 2, "info": 1}


def gather(history: History, ids: dict[str, int]) -> Json:
    events = sorted(history.events, key=lambda event: event.time)
    if (end := history.end) and end.status != "finished":
        words = f"raised {end.error}" if end.error else end.status
        events.append(Event(end.time, "error", words, end.actor, end.firing, {}))

    def worth(place: int) -> tuple[int, int]:
        return -_GRAVITY.get(events[place].level, 0), min(place, len(events) - 1 - place)

    kept = sorted(sorted(range(len(events)), key=worth)[:MOST_EVENTS])
    return {"events": [_event(events[place], history, ids) for place in kept], "total": len(events)}


def _event(event: Event, history: History, ids: dict[str, int]) -> Json:
    fields = " ".join(f"{key}={glimpse(value)}" for key, value in event.fields.items())
    return {
        "time": event.time - history.extent[0],
        "level": _brief(event.level),
        "actor": ids.get(event.actor or ""),
        "firing": event.firing,
        "text": _brief(event.event),
        "fields": _brief(fields),
    }


def _brief(text: str) -> str:
    return printable(text[:_LONGEST_TEXT]) + "…" * (len(text) > _LONGEST_TEXT)
