"""The base of every spec: camelCase on the wire, no unknown keys, and numbers as people write them."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from seedpod_core.spec.field_errors import SpecError, faults_of

LONGEST_NUMBER = 100

_NUMBER = re.compile(r"([+-]?(?:\d[\d_]*\.?[\d_]*|\.\d+)(?:[eE][+-]?\d{1,3})?)\s*([kKM]?)")
_SUFFIXES = {"": 1, "k": 1_000, "K": 1_000, "M": 1_000_000}


def number(value: Any) -> Any:
    """Read `1e6`, `1_000_000`, `2M` and `500k`, quoted or not. Anything else is left for pydantic to judge."""
    if isinstance(value, bool):
        raise ValueError("expected a number, not true or false")
    if isinstance(value, str) and len(value) <= LONGEST_NUMBER and (match := _NUMBER.fullmatch(value.strip())):
        exact = Decimal(match[1].replace("_", "")) * _SUFFIXES[match[2]]
        return int(exact) if exact == exact.to_integral_value() else float(exact)
    return value


Whole = Annotated[int, BeforeValidator(number)]
Real = Annotated[float, BeforeValidator(number)]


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
            raise SpecError(faults_of(cls, data, error)) from None

    def plain(self) -> dict[str, Any]:
        """Every field, as camelCase JSON values."""
        return self.model_dump(mode="json")

    def given(self) -> dict[str, Any]:
        """Only the fields that were set, as camelCase JSON values."""
        return self.model_dump(mode="json", exclude_unset=True)
