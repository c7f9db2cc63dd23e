"""Making a stranger's text safe to store and to show to something that can trade."""

import re
import unicodedata

_UNUSUAL = re.compile(r"[^\x20-\x7e\n]")
_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cn", "Co", "Cs"}
# Invisible, although Unicode files them as marks or letters: variation selectors and fillers.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_COMMENT_OR_TAG = re.compile(r"<!--.*?-->|</?[a-zA-Z][a-zA-Z0-9]*(\s+[\w-]+=[^<>]*)?\s*/?>", re.DOTALL)
_CREDENTIAL = re.compile(r"(pm_(?:agent|user|oauth)_|\beyJ|/(?:join|setup|enter|key|confirm-email)/)[\w./:-]{20,}")
_WEBHOOK_SECRET = re.compile(r"(whsec_|hooks\.slack\.com/\w+/)[A-Za-z0-9+/=]{20,}")
# Also where its line breaks are escaped, as in JSON.
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)(?:[A-Za-z0-9+/=\s]|\\+[nr])+")


def _visible(match: re.Match[str]) -> str:
    character = match[0]
    if character in "\t\u00a0":
        return " "
    hidden = unicodedata.category(character) in _HIDDEN_CATEGORIES or _BLANK.match(character)
    return "" if hidden else character


def visible_text(text: str) -> str:
    return _UNUSUAL.sub(_visible, text).strip()


def one_line(text: str) -> str:
    return " ".join(visible_text(text).split())


def without_markup(text: str) -> str:
    return _COMMENT_OR_TAG.sub("", visible_text(text)).strip()


def redacted(text: str) -> str:
    """Hide keys and secret links in text. Callers paste them into the wrong field, which refusals then quote."""
    for secret in (_PRIVATE_KEY, _CREDENTIAL, _WEBHOOK_SECRET):
        text = secret.sub(r"\1[redacted]", text)
    return text


def spreadsheet_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def bare(typed: str) -> str:
    """Without the quotes and invisible characters that come along with a paste."""
    return visible_text(typed).strip("\"'\u2018\u2019\u201c\u201d ")
