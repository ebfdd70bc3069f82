"""A schema generator for pydantic that also states what pydantic checks but leaves out of its own schemas.

Without it, a `Decimal` would be any string, and `model_validate_json` would reject output that fits the schema.
"""

import re
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

INTEGER = r"-?(0|[1-9]\d{0,17})"
HOST = r"([a-z0-9]+(-[a-z0-9]+)*\.)*[a-z]+(-[a-z0-9]+)*(:[1-9]\d{0,3})?"
DAY = r"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)"
LEAP_DAY = r"(\d\d(0[48]|[2468][048]|[13579][26])|([02468][048]|[13579][26])00)-02-29"
CLOCK = r"([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,6})?"
BOUNDS = ("gt", "ge", "lt", "le", "multiple_of")
# A JSON number reaches a Decimal through a double, which keeps this many digits.
DOUBLE_DIGITS = 15


class StrictSchemas(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> JsonSchemaValue:
        number = self.float_schema({"type": "float", **{key: float(schema[key]) for key in BOUNDS if key in schema}})  # type: ignore[typeddict-item]
        digits, places = schema.get("max_digits"), schema.get("decimal_places")
        if digits is not None:
            splits = range(min(digits, DOUBLE_DIGITS) + 1) if places is None else [places]
            return {**number, "anyOf": [_with_digits(digits - after, after) for after in splits]}
        if places is not None:
            return {**number, "allOf": [{"multipleOf": _power_of_ten(-places)}]}
        if any(key in schema for key in BOUNDS):
            return number
        return {"anyOf": [number, {"type": "string", "pattern": rf"^{INTEGER}(\.\d{{1,18}})?$"}]}

    def dict_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().dict_schema(schema)
        if schema.get("keys_schema", {}).get("type") == "int":
            described["propertyNames"] = {"pattern": f"^{INTEGER}$"}
        return described

    def url_schema(self, schema: Any) -> JsonSchemaValue:
        schemes = "|".join(map(re.escape, schema.get("allowed_schemes") or [])) or "[a-z]+"
        return {**super().url_schema(schema), "pattern": rf"^({schemes})://{HOST}([/?#].*)?$"}

    def datetime_schema(self, schema: Any) -> JsonSchemaValue:
        if schema.get("tz_constraint") == "naive":
            return {"type": "string", "pattern": rf"^(?!0000)(\d{{4}}-{DAY}|{LEAP_DAY})T{CLOCK}$"}
        return super().datetime_schema(schema)


def _power_of_ten(exponent: int) -> float:
    return float(f"1e{exponent}")


def _with_digits(before: int, after: int) -> JsonSchemaValue:
    """The numbers with at most this many digits on each side of the point."""
    bound = _power_of_ten(before)
    # pydantic counts the digit of a plain zero as one before the point.
    not_zero = {"not": {"const": 0}} if before == 0 else {}
    return {"exclusiveMinimum": -bound, "exclusiveMaximum": bound, "multipleOf": _power_of_ten(-after), **not_zero}
