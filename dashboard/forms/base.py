"""The base form, which shows refusals as errors, and small shared forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.utils import timezone

from core.errors import Refusal


def options(values: Any, blank: str | None = None) -> list[tuple[str, str]]:
    named = [(str(value), str(value).replace("_", " ").capitalize()) for value in values]
    return named if blank is None else [("", blank), *named]


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].removesuffix('.')}."


class Form(forms.Form):
    template_name = "dashboard/parts/form.html"

    def add_refusal(self, refusal: Refusal, field: str | None = None) -> None:
        """Show a refusal as an error: on the field that it names, if this form has it."""
        named = refusal.details.get("field")
        field = field or (named if named in self.fields else None)
        self.add_error(field, sentence(refusal.reason.removeprefix(f"{named}: ")) if field else refusal.reason)

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.add_refusal(refusal)


class ExpiryForm(Form):
    days = forms.TypedChoiceField(
        label="Expires",
        choices=[("", "Never"), *((days, f"In {days} days") for days in (7, 30, 90, 365))],
        coerce=int,
        required=False,
    )

    @property
    def expires_at(self) -> datetime | None:
        return timezone.now() + timedelta(self.cleaned_data["days"]) if self.cleaned_data["days"] else None


class ReasonForm(Form):
    reason = forms.CharField(max_length=500, required=False, help_text="Kept on the audit trail.")
