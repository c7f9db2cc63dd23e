"""Reading what agents type: generous where the meaning is plain, and naming the choices where it is not."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, WithJsonSchema, model_validator
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema, from_json

from core import vocabulary
from core.amounts import MICRO, parse_amount, parse_number, round_down
from core.errors import Refusal, invalid
from core.text import one_line, redacted, visible_text


def _spelling(name: str) -> str:
    return name.strip().lower().replace("_", "").replace("-", "")


@cache
def _fields_by_spelling(model: type[BaseModel]) -> dict[str, str]:
    return {_spelling(name): name for name in model.model_fields}


class _BadName(ValueError):
    """Its `args` are those of `invalid`. It passes through pydantic, which adds the path to the object that has it."""


class Arguments(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _any_spelling(cls, typed: Any) -> Any:
        if not isinstance(typed, dict):
            return typed
        fields = _fields_by_spelling(cls)
        given: dict[str, Any] = {}
        for key, value in typed.items():
            name = fields.get(_spelling(key))
            if name is None:
                if key in cls.tolerated():
                    continue
                raise _BadName(one_line(key)[:40] or ascii(key[:10]), "no such argument", cls.model_fields)
            # Many models fill every optional argument, with null or an empty string.
            if value is None or value == "":
                continue
            if isinstance(value, str) and cls.model_fields[name].is_required() and not one_line(value):
                raise _BadName(name, "it is required, and is blank")
            if name in given and given[name] != value:
                raise _BadName(name, "it is given twice, with different values")
            given[name] = value
        return given

    @classmethod
    def tolerated(cls) -> frozenset[str]:
        """Keys that are accepted and have no effect."""
        return frozenset()

    @classmethod
    def read(cls, typed: Any) -> Self:
        try:
            return cls.model_validate(typed)
        except ValidationError as errors:
            raise _refusal(errors, cls.schema_for_agents()) from None

    @classmethod
    def schema_for_agents(cls) -> dict[str, Any]:
        schema = cls.model_json_schema(schema_generator=_TerseSchema)
        inlined: dict[str, Any] = _inlined(schema, schema.pop("$defs", {}))
        return inlined


def _refusal(errors: ValidationError, schema: dict[str, Any]) -> Refusal:
    error, path = errors.errors()[0], ""
    for part in error["loc"]:
        path += f"[{part}]" if isinstance(part, int) else f".{part}"
        schema = schema.get("items", {}) if isinstance(part, int) else schema.get("properties", {}).get(part, {})
    if isinstance(cause := error.get("ctx", {}).get("error"), _BadName):
        name, *rest = cause.args
        return invalid(f"{path.lstrip('.')}.{name}" if path else name, *rest)
    if error["type"] == "missing":
        problem = "it is required"
    elif "enum" in schema:
        problem = f"{one_line(str(error['input']))[:40]!r} is not valid"
    elif error["type"] in ("too_short", "too_long") and "maxItems" in schema:
        problem = f"must have {schema['minItems']} to {schema['maxItems']} items"
    elif error["type"].startswith("int_"):
        problem = "must be a whole number" + (f" up to {schema['maximum']}" if "maximum" in schema else "")
    elif error["type"] == "model_type":
        problem = "must be an object"
    else:
        problem = (
            error["msg"].removeprefix("Value error, ").replace("Input should", "must").replace("String should", "must")
        )
    return invalid(path.lstrip(".") or "arguments", problem, schema.get("enum", ()))


class _TerseSchema(GenerateJsonSchema):
    """Every character of a schema is spent from each agent's context."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value


def _inlined(node: Any, definitions: dict[str, Any]) -> Any:
    """Without references, which several hosts cannot follow."""
    if isinstance(node, list):
        return [_inlined(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        node = definitions[node["$ref"].rpartition("/")[2]] | node
    return {
        key: _inlined(value, definitions)
        for key, value in node.items()
        if key not in ("$ref", "title") and not (key == "default" and value in (None, ""))
    }


def _text(typed: Any) -> Any:
    if isinstance(typed, int) and not isinstance(typed, bool):
        return str(typed)
    return one_line(typed) if isinstance(typed, str) else typed


def _exact_text(text: str) -> str:
    """Cleaning a key could make two different ones the same."""
    if not text or visible_text(text) != text or "\n" in text:
        raise ValueError("must be visible text, with no space at either end")
    return text


def _moment(typed: Any) -> datetime:
    text = str(typed).strip()
    # As Unix seconds, 2027 and 20270131 would fall in 1970, and a filter would match everything or nothing.
    if re.fullmatch(r"20\d\d(\d\d){0,2}", text):
        raise ValueError(f"{text!r} is ambiguous; write a date as 2027-01-31")
    try:
        if text.replace(".", "", 1).isdecimal():
            # Times since 1973 in milliseconds are larger than any plausible one in seconds.
            return datetime.fromtimestamp(float(text) / (1000 if float(text) > 1e11 else 1), UTC)
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError, OSError):
        raise ValueError("must be an ISO time such as 2027-01-31T18:00:00Z, or Unix seconds") from None


def _end_moment(typed: Any) -> datetime:
    is_date = re.fullmatch(r"\d{4}-\d\d-\d\d", str(typed).strip())
    return _moment(f"{str(typed).strip()}T23:59:59.999999" if is_date else typed)


def _positive(amount: Decimal) -> Decimal:
    if amount <= 0:
        raise ValueError("must be more than 0")
    return amount


def _size(typed: Any) -> Decimal | Literal["all"]:
    return "all" if str(typed).strip().lower() == "all" else _positive(parse_amount(typed))


def _price(amount: Decimal) -> Decimal:
    if not 0 < amount < 1:
        raise ValueError("must be between 0 and 1, in dollars a share; 40 cents is 0.40")
    return amount


def _fraction(amount: Decimal) -> Decimal:
    if not 0 <= amount <= 1:
        raise ValueError("must be a fraction from 0 to 1; 2% is 0.02")
    return amount


def _probability(typed: Any) -> Decimal:
    """One that was computed, such as 2 / 3, is rounded to six places."""
    text = str(typed).strip()
    with suppress(ValueError):
        number = parse_number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if 0 <= number <= 1:
            return abs(number).quantize(MICRO)
    raise ValueError('must be from 0 to 1, as in 0.7, or a percentage with its sign, as in "70%"')


def _list_from_json(typed: Any) -> Any:
    try:
        return from_json(typed.encode(errors="replace")) if isinstance(typed, str) else typed
    except ValueError:
        raise ValueError("must be a list, in square brackets") from None


def also_spelled(other: str, word: str) -> BeforeValidator:
    return BeforeValidator(lambda typed: word if typed == other else typed)


_number = WithJsonSchema({"type": ["number", "string"]})

AnyCase = BeforeValidator(lambda typed: typed.strip().lower() if isinstance(typed, str) else typed)
Text = Annotated[str, Field(max_length=500), BeforeValidator(_text), WithJsonSchema({"type": "string"})]
Note = Annotated[Text, AfterValidator(redacted)]
Key = Annotated[str, Field(max_length=200, coerce_numbers_to_str=True), AfterValidator(_exact_text)]
Moment = Annotated[datetime, BeforeValidator(_moment), _number]
EndMoment = Annotated[datetime, BeforeValidator(_end_moment), _number]
Positive = Annotated[Decimal, BeforeValidator(parse_amount), AfterValidator(_positive), _number]
Size = Annotated[Decimal | Literal["all"], BeforeValidator(_size), _number]
# A budget that was computed, such as 100 / 3, loses nothing by stopping at the micro-dollar.
Budget = Annotated[
    Decimal, BeforeValidator(lambda typed: round_down(parse_number(typed))), AfterValidator(_positive), _number
]
Price = Annotated[Decimal, BeforeValidator(parse_amount), AfterValidator(_price), _number]
Fraction = Annotated[Decimal, BeforeValidator(parse_number), AfterValidator(_fraction), _number]
Probability = Annotated[Decimal, BeforeValidator(_probability), _number]
# Some hosts send nested arguments as a string.
MaybeJson = BeforeValidator(_list_from_json)
Venue = Annotated[vocabulary.Venue, AnyCase]
Category = Annotated[vocabulary.Category, AnyCase]
