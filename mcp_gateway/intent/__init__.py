"""Plain language to one tool call, or to a question back. Deterministic, and with no language model."""

import re

from mcp_gateway.intent.instructions import read_cancel, read_order
from mcp_gateway.intent.queries import read_query, read_readiness
from mcp_gateway.intent.readings import Call, Question

__all__ = ["Call", "Question", "read"]

_ORDER_VERB = (
    r"buy|sell|purchase|bet|wager|short|long|dump|liquidate|ape|yolo|grab|invest"
    r"|(?:put|place|spend)(?= [$\d]| \S+ (?:dollar|buck))"
)
_CANCEL_VERB = r"cancel|kill|pull|withdraw|remove|delete"
# Here the verbs are nouns or adjectives.
_NOT_A_VERB = (
    r"(?:open|my|resting|pending) (?:buy|sell)(?: (?:and|or) (?:buy|sell))? orders|how long|fill.or.kill|pull up"
    r"|^what did i (?:buy|sell)"
)
_SEARCH = r"(?:please )?(?:search|find|list)\b(?!.*(?:\$\d|\d (?:shares|dollars)|\b(?:and|then)\b))"


def read(message: str) -> Call | Question:
    """Read a message as a tool call. One that so much as mentions trading never becomes some other call."""
    text = " ".join(message.translate(str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"", "`")).split())
    verbs = "" if re.match(_SEARCH, text, re.IGNORECASE) else re.sub(_NOT_A_VERB, "", text.lower())
    try:
        if re.search(rf"\b(?:{_ORDER_VERB})(?![a-z-])", verbs):
            return read_readiness(text) or read_order(text)
        if re.search(rf"\b(?:{_CANCEL_VERB})(?![a-z-])", verbs):
            return read_cancel(text)
        return read_query(text)
    except Question as question:
        return question
