"""JSON schemas of the kinds that people ask for, and tools that take them."""


def with_schema(schema):
    return {"type": "json_schema", "json_schema": {"name": "it", "schema": schema}}


def record(required=None, **properties):
    names = list(properties) if required is None else required
    return {"type": "object", "properties": properties, "required": names}


WORD = {"type": "string", "maxLength": 12}
SMALL = {"type": "integer", "minimum": -5, "maximum": 120}

SCHEMAS = [
    record(name=WORD, age=SMALL, is_alive={"type": "boolean"}),
    record(["b"], a={"type": "null"}, b={"type": ["integer", "null"], "maximum": 9, "minimum": 0}),
    record(mood={"type": "string", "enum": ["glad", "sad", 'caf\xe9 "x"']}, kind={"const": [1, 2]}),
    {"type": "array", "items": WORD, "minItems": 2, "maxItems": 3},
    {"type": "array", "prefixItems": [SMALL, {"type": "boolean"}], "items": False},
    {"type": "string", "pattern": "^[A-Z]{2}-[0-9]{3}$"},
    {"type": "string", "minLength": 3, "maxLength": 5},
    record(day={"type": "string", "format": "date"}, id={"type": "string", "format": "uuid"}),
    {"type": "number", "exclusiveMinimum": 0.5, "maximum": 2},
    {"type": "integer", "minimum": 10, "exclusiveMaximum": 100, "multipleOf": 7},
    {"anyOf": [SMALL, record(text=WORD), {"type": "null"}]},
    {"oneOf": [record(is_a={"const": "cat"}, lives=SMALL), record(is_a={"const": "dog"})]},
    record(first={"$ref": "#/$defs/place"}, second={"allOf": [{"$ref": "#/$defs/place"}]})
    | {"$defs": {"place": record(x=SMALL, y=SMALL)}, "title": "Two", "description": "Places"},
    record(value=SMALL, next={"anyOf": [{"type": "null"}, {"$ref": "#"}]}),
    {"type": "object", "additionalProperties": SMALL, "maxProperties": 2},
    record(a=SMALL) | {"additionalProperties": {"type": "boolean"}},
    record(**{'odd "key"\\': SMALL, "\u6771\u4eac": WORD}) | {"additionalProperties": False},
    record(people={"type": "array", "maxItems": 2, "items": record(name=WORD, age=SMALL)}),
    record(answer={"type": "string"}, confidence={"type": "number"}),
    {"enum": [1, "two", None, {"three": 3}]},
]
TOOLS = [
    {"type": "function", "function": {"name": "f", "parameters": record(z=SMALL, a=WORD)}},
    {"type": "function", "function": {"name": "clock"}},
]
