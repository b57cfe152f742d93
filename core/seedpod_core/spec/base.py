"""The base of every spec: camelCase in files and resources, no unknown keys, and numbers as people write them."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from seedpod_core.spec.field_errors import TOO_DEEP, FieldError, SpecError, explain

MAX_NUMBER_LENGTH = 100  # longer runs of digits stay text, since converting them is slow

_NUMBER = re.compile(r"([+-]?(?:\d[\d_]*\.?[\d_]*|\.\d+)(?:[eE][+-]?\d{1,3})?)\s*([kKM]?)")
_MULTIPLIERS = {"": 1, "k": 1_000, "K": 1_000, "M": 1_000_000}


def number(value: Any) -> Any:
    """Read `1e6`, `1_000_000`, `2M` and `500k`, quoted or not. Anything else is left for pydantic to judge."""
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    if not isinstance(value, str) or len(value) > MAX_NUMBER_LENGTH:
        return value
    match = _NUMBER.fullmatch(value.strip())
    if not match:
        return value
    digits, suffix = match.groups()
    exact = Decimal(digits.replace("_", "")) * _MULTIPLIERS[suffix]
    return int(exact) if exact == exact.to_integral_value() else float(exact)


# The types of numeric fields: `int` and `float` that accept all the spellings above.
Integer = Annotated[int, BeforeValidator(number)]
Number = Annotated[float, BeforeValidator(number)]


class Model(BaseModel):
    """An immutable spec. A field's docstring is its description in the CRDs and the reference page."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
    )

    @classmethod
    def parse(cls, data: Mapping[str, Any]) -> Self:
        """Validate `data`, or raise an InputError that names each wrong field."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise SpecError(explain(cls, data, error)) from None
        except RecursionError:
            raise SpecError([FieldError((), TOO_DEEP)]) from None

    def plain(self) -> dict[str, Any]:
        """Every field, as camelCase JSON values."""
        return self.model_dump(mode="json")

    def given(self) -> dict[str, Any]:
        """Only the fields that were set, as camelCase JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)
