"""Holds `describe --json-schema` to `check`, on generated files. Usage: json_schema.py MIXPROPS

Left out is what JSON Schema cannot say, as docs/editors.md lists it.
"""
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from jsonschema import Draft7Validator

MIXPROPS = str(Path(sys.argv[1]).resolve())
FILES_PER_SCHEMA = 40
# Each type, with rules that it may have, values that fit it, and some that nearly do.
SCALARS = {
    "bool": ([{}], [True, False], ["true", 1]),
    "u64": ([{}, {"min": 1, "max": 9}, {"one_of": [1, 7]}], [1, 7, 7.0], [0, 10, -1, 1.5, "1"]),
    "i64": ([{}, {"min": -3}], [-3, 2**63 - 1], [-4, 0.5, True]),
    "f64": ([{}, {"max": 2.5}], [2.5, -1], [2.6, "2"]),
    "string": ([{}, {"min": 2, "max": 3}, {"regex": "^[a-zé]+$"}, {"one_of": ["ab", "ééé"]}], ["ab", "ééé"], ["", "a", "abcd", "A1", 1]),
    "enum<low, high>": ([{}, {"one_of": ["low"]}], ["low"], ["high", "Low", 0]),
    "email": ([{}, {"regex": "org$"}], ["a.b+c@x.org", "é@é-1.org"], ["a@b", "a", "a..b@x.org", "a@x_y.org", "a b@x.org", "@x.org", "a@x@y.org"]),
    "url": ([{}], ["https://x.org/a?b#c", "mailto:a@x.org"], ["x.org", "http://x.org/a b", "http:", "1a:b"]),
    "bytes": ([{}], ["", "YQ==", "YWI=", "YWJj"], ["YQ", "YR==", "Y!I="]),
    "path": ([{}], ["/a", "b"], ["", 1]),
    "any": ([{}], [1, "a", [1, {"b": 2}]], [{}]),
}


def make_type(depth):
    """Returns the settings of a field, and a maker of values for it."""
    kind = random.choice(["scalar"] * 3 + ["list", "map", "struct"] * (depth < 2))
    if kind == "scalar":
        name = random.choice(list(SCALARS))
        rules, good, near = SCALARS[name]
        return {"type": name, **random.choice(rules)}, lambda: random.choice(near + [[], None] if slips() else good)
    if kind == "struct":
        fields, make = make_fields(depth + 1)
        return {"type": "struct", "fields": fields}, make
    settings, make = make_type(depth + 1)
    settings = {name: it for name, it in settings.items() if name not in ("min", "max")}
    if kind == "map":
        settings["type"] = f"map<string, {settings['type']}>"
        return settings, lambda: {f"k{n}": make() for n in range(random.randint(0, 2))}
    settings.update(random.choice([{}, {"min": 1, "max": 2}]), type=f"list<{settings['type']}>")
    return settings, lambda: [make() for _ in range(random.choice([0, 3]) if slips() else random.randint(1, 2))]


def make_fields(depth):
    fields, makers = {}, {}
    for name in random.sample("abcde", random.randint(1, 3)):
        fields[name], makers[name] = make_type(depth)
        if random.random() < 0.4:
            fields[name]["type"] = f"option<{fields[name]['type']}>"
        if random.random() < 0.2:
            fields[name]["aliases"] = [name * 2]

    def make():
        record = {"unknown": 1} if slips() else {}
        for name, field in fields.items():
            names = [name] + field.get("aliases", [])
            for spelt in random.choice([[], names]) if slips() else [random.choice(names)]:
                record[spelt] = makers[name]()
        return record

    return fields, make


def slips():
    return random.random() < 0.06


def run(*arguments):
    return subprocess.run([MIXPROPS, *map(str, arguments)], capture_output=True, text=True)


def compare(folder):
    """Returns how many files of one schema both took."""
    fields, make_record = make_fields(0)
    namespace = {"fields": fields, "unknown_fields": random.choice(["refuse", "refuse", "warn"])}
    keys = random.choice([None, ("u64", ["0", "12", "012", "x"]), ("email", ["a@x.org", "b@x.org", "c", ""])])
    if keys:
        namespace.update(key="id", fields={**fields, "id": {"type": keys[0]}})
    service = folder / "service.mix"
    service.write_text(json.dumps({"service": "s", "namespaces": {"n": namespace}}))
    described = run("describe", "s.n", "--json-schema", "--service", service)
    assert described.returncode == 0, described.stderr
    schema = json.loads(described.stdout)
    Draft7Validator.check_schema(schema)

    files = {}
    for number in range(FILES_PER_SCHEMA):
        value = {key: make_record() for key in random.sample(keys[1][: 4 if slips() else 2], 2)} if keys else make_record()
        if not keys and all(it is None for it in value.values()):
            value = {}
        path = folder / f"{number}.mix"
        path.write_text(json.dumps(value).replace("null", "nil"))
        files[str(path)] = value
    checked = run("check", "--json", "--namespace", "s.n", "--service", service, *files).stdout
    refused = {it["file"]: it for it in map(json.loads, checked.splitlines()) if it["severity"] == "error"}
    for path, value in files.items():
        faults = [it.message for it in Draft7Validator(schema).iter_errors(value)]
        assert bool(faults) == (path in refused), (namespace, value, faults, refused.get(path))
    return len(files) - len(refused)


random.seed(1)
with tempfile.TemporaryDirectory() as scratch:
    taken = [compare(Path(scratch)) for _ in range(200)]
total = len(taken) * FILES_PER_SCHEMA
assert total / 4 < sum(taken) < total * 3 / 4, sum(taken)
print(f"both took {sum(taken)} files and refused {total - sum(taken)}")
