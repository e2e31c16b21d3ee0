"""Typed settings that refuse what they do not understand."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator, model_validator

from skidpad.common.errors import InputError, unknown
from skidpad.common.files import file_hash

Positive = Annotated[float, Field(gt=0, le=1e9)]
NonNegative = Annotated[float, Field(ge=0, le=1e9)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: object, prefix: str = "") -> Self:
        """Validate `values`. An error names the first bad key, as `prefix` + its dotted path."""
        try:
            return cls.model_validate(values)
        except ValidationError as errors:
            error = errors.errors()[0]
            key = (prefix + ".".join(map(str, error["loc"]))).rstrip(".")
            if error["type"] == "value_error":
                problem = str(error["ctx"]["error"])
            elif error["type"] == "missing":
                problem = "a value is required"
            else:
                problem = f"{error['msg'][0].lower()}{error['msg'][1:]}, not {error['input']!r}"
            raise InputError(f"{key}: {problem}" if key else problem) from None

    def files(self) -> dict[str, Path]:
        """The settings that name a file."""
        return {name: value for name, value in self if isinstance(value, Path)}

    def identity(self) -> dict[str, Any]:
        """The settings as plain data, with each file's contents standing for its path."""
        return self.model_dump(mode="json") | {name: file_hash(path) for name, path in self.files().items()}

    @model_validator(mode="before")
    @classmethod
    def _only_known_keys(cls, values: Any) -> Any:
        if isinstance(values, Mapping):
            for key in values:
                if key not in cls.model_fields:
                    raise unknown("key", key, cls.model_fields)
        return values

    @field_validator("*", mode="before")
    @classmethod
    def _no_truth_for_a_number(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise InputError(f"{str(value).lower()} is not a valid value")
        return value
