"""Seeded documents, written in every style, against a merge of plain dictionaries."""

import json
import random
import re
import tomllib
from itertools import count

from repogate.onboarding import jsonc, toml

TRICKY = ["", "//", "/* x */", '",}', "a\\", "é😀", "# x", "http://x,]"]


def document(rng, depth=3):
    """Keys a and b hold tables, x and y anything else."""
    keys = rng.sample("abxy" if depth else "xy", rng.randint(0, 4 if depth else 2))
    leaves = [rng.choice(TRICKY), rng.randint(2, 9), rng.sample(TRICKY, rng.randint(0, 2))]
    return {key: document(rng, depth - 1) if key in "ab" else rng.choice(leaves) for key in keys}


def merged(old, new):
    return old | {key: merged(old.get(key, {}), new[key]) if key in "ab" else new[key] for key in new}


def as_jsonc(rng, value, numbers):
    def gap():
        comments = [f'// c{next(numbers)} "}},/*\n', f'/* c{next(numbers)} //"{{\n*/']
        return "".join(rng.choices(["", " ", "\n", "\n\t", *comments], k=2))

    if isinstance(value, dict):
        items = [f'{gap()}"{key}"{gap()}:{gap()}{as_jsonc(rng, value[key], numbers)}{gap()}' for key in value]
        return "{" + ",".join(items) + "," * (bool(items) and rng.random() < 0.3) + gap() + "}"
    return json.dumps(value, ensure_ascii=rng.random() < 0.5)


def as_toml(rng, value, numbers):
    sections = {(): []}

    def write(table, header, dotted):
        for key, each in table.items():
            style = rng.choice(["inline", "dotted", "header"]) if each and key in "ab" else "inline"
            if style == "header":
                sections[(*header, *dotted, key)] = []
                write(each, (*header, *dotted, key), ())
            elif style == "dotted":
                write(each, header, (*dotted, key))
            else:
                sections[header].append(f"{'.'.join([*dotted, key])} = {inline(each)} # c{next(numbers)}")

    def inline(each):
        if isinstance(each, dict):
            return "{" + ", ".join(f"{key} = {inline(each[key])}" for key in each) + "}"
        return json.dumps(each, ensure_ascii=False)

    write(value, (), ())
    top = sections.pop(())
    tables = [[f"[{'.'.join(header)}]", *rng.sample(lines, len(lines))] for header, lines in sections.items()]
    rng.shuffle(tables)
    return "\n".join([*top, *(line for table in tables for line in table)])


def comments(text):
    return sorted(re.findall(r" c\d+", text))


def test_json_means_the_merge_keeps_each_comment_and_is_stable():
    for seed in range(200):
        rng = random.Random(seed)
        old, new = document(rng), document(rng)
        before = as_jsonc(rng, old, count())
        after = jsonc.with_values(before, new)
        assert jsonc.read(after) == merged(old, new), seed
        assert comments(after) == comments(before), seed
        assert jsonc.with_values(after, new) == after, seed


def test_strict_json_stays_strict():
    for seed in range(200):
        rng = random.Random(seed)
        old, new = document(rng), document(rng)
        before = json.dumps(old, indent=rng.choice([None, 2, "\t"]))
        assert json.loads(jsonc.with_values(before, new)) == merged(old, new), seed


def test_toml_means_the_merge_and_keeps_each_comment():
    for seed in range(100):
        rng = random.Random(seed)
        old, new = document(rng), document(rng)
        before = as_toml(rng, old, count())
        assert tomllib.loads(before) == old, seed
        after = toml.with_values(before, new)
        assert tomllib.loads(after) == merged(old, new), seed
        assert comments(after) == comments(before), seed
