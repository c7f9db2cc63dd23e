"""A message from which known phrases are struck out, so that whatever was not understood is left in view."""

import re
from typing import Any

from core.vocabulary import Venue
from mcp_gateway.intent.readings import Question

STRUCK, PAUSE = "\x00", "\x01"
FLAGS = re.IGNORECASE | re.ASCII
IS = r"(?: ?[:=] ?| )"

_ID = r"(?:\d+|(?=\S*[a-z])(?=\S*[\d-])\w[\w.:+%-]*)"
_LABEL = r"(?:(?:market|token|asset|condition)(?:[ _-]?id)?|ticker|slug|id)"
LABELLED_MARKET = rf"{_LABEL}(?:{IS}#?|#)(?P<value>{_ID})"
# What can only be an id. Four digits could be a year.
BARE_MARKET = (
    r"#?(?P<value>(?:https?://)?(?:www\.)?(?:polymarket|kalshi)\.com/\S+|0x[0-9a-f]{62,64}|\d{5,}"
    r"|kx\w+(?:-[\w.]+)+|[a-z][\w.]*(?:-[\w.]+){2,}|(?-i:[A-Z]{3,}-\d[\w.]*))"
)
VENUE_NAME = f"(?P<value>{'|'.join(Venue)})"
VENUE = rf"(?:on|at|from) {VENUE_NAME}"
ORDER_ID = r"(?:(?:with )?(?:order)?[ _-]?id ?[:=]? ?)?#?(?P<value>ord_[a-z0-9]+)"


class Sentence:
    def __init__(self, text: str) -> None:
        text = re.sub(r"[,;.!:]+(?= |$)", lambda marks: marks[0] if marks[0] == ":" else f" {PAUSE}", text)
        # After an id, a colon joins nothing.
        text = re.sub(r"(?<=\d):(?= )", f" {PAUSE}", text)
        self.text = " ".join(re.sub(r"[()]", " ", text).replace("@", " @").split())

    def has(self, pattern: str) -> bool:
        return bool(re.search(_whole(pattern), self.text, FLAGS))

    def strike(self, pattern: str) -> list[re.Match[str]]:
        """Strike out whole words that match. A mark stays, so that no later phrase reads across the gap."""
        found = list(re.finditer(_whole(pattern), self.text, FLAGS))
        self.text = re.sub(_whole(pattern), STRUCK, self.text, flags=FLAGS)
        return found

    def values(self, pattern: str) -> list[str]:
        return [match["value"] for match in self.strike(pattern)]

    def left(self, filler: str) -> list[str]:
        """Each run of words that is not struck out, less the filler at its ends."""
        edges = rf"^(?:(?:{filler})(?: |$))+|(?: (?:{filler}))+$"
        runs = (re.sub(edges, "", run.strip(), flags=FLAGS) for run in re.split(f"[{STRUCK}{PAUSE}]", self.text))
        return [run for run in runs if run]


def _whole(pattern: str) -> str:
    return rf"(?<![^ ])(?:{pattern})(?![^ ])"


def only[Value](found: list[Value], what: str) -> Value | None:
    if len(found) > 1:
        raise Question(f"That gives more than one {what}. Which is meant?")
    return found[0] if found else None


def given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value}
