"""validate.py SCHEMA FILE...: validates JSON, JSON Lines or YAML files, and prints each error."""

import json
import sys
from pathlib import Path

import jsonschema
import yaml


class CoreLoader(yaml.SafeLoader):
    """Resolves scalars as YAML 1.2 does, in which `off` and dates are strings."""


CoreLoader.add_constructor("tag:yaml.org,2002:timestamp", CoreLoader.construct_scalar)
CoreLoader.add_constructor(
    "tag:yaml.org,2002:bool",
    lambda loader, node: {"true": True, "false": False}.get(node.value.lower(), node.value),
)


def load_documents(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in text.split("\n") if line]
    if path.suffix == ".json":
        return [json.loads(text)]
    return [json.loads(json.dumps(yaml.load(text, CoreLoader)))]


def main():
    schema_file = Path(sys.argv[1]).resolve()
    schema = json.loads(schema_file.read_text(encoding="utf-8"))
    jsonschema.Draft7Validator.check_schema(schema)
    resolver = jsonschema.RefResolver(schema_file.as_uri(), schema)
    validator = jsonschema.Draft7Validator(schema, resolver=resolver)
    status = 0
    for path in map(Path, sys.argv[2:]):
        for document in load_documents(path):
            error = jsonschema.exceptions.best_match(validator.iter_errors(document))
            if error is not None:
                print(f"{path}: {error.json_path}: {error.message} (by {sys.argv[1]})")
                status = 1
    return status


sys.exit(main())
