"""JSON Schemas in the forms that Python programs hold them."""

import json
from typing import Any

from premask._premask import GrammarError, LimitError


def schema_text(schema: Any) -> str:
    """The JSON text of a schema that is given as bytes, as plain data, or as a pydantic model or type adapter."""
    if isinstance(schema, bytes | bytearray):
        return schema.decode()
    describe = getattr(schema, "model_json_schema", None) or getattr(schema, "json_schema", None)
    if describe:
        from premask._pydantic import StrictSchemas

        schema = describe(schema_generator=StrictSchemas)
    try:
        return json.dumps(schema, allow_nan=False)
    except RecursionError:
        raise LimitError("the schema is nested too deeply") from None
    except (TypeError, ValueError) as error:
        raise GrammarError(f"the schema is not JSON: {error}") from None
