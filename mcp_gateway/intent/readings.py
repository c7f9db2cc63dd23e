"""What a message is read as: a tool call, or a question back."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)
    # The market, where it was named in words and not by an id.
    title: str = ""


class Question(Exception):
    """What must be settled before anything is done."""

    def __init__(self, text: str, choices: list[Any] | None = None) -> None:
        super().__init__(text)
        self.text, self.choices = text, choices or []
