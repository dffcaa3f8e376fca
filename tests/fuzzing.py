"""Seeded fuzzing: python -m tests.fuzzing spec|condition|model RUNS. Any crash is a failure."""

import copy
import json
import random
import resource
import signal
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import yaml

import fairaudit
from tests.applicants import applicants, spec

ODD = [
    *(
        None,
        True,
        0,
        1,
        -1,
        0.5,
        2**31,
        2**70,
        1e308,
        -1e308,
        1e-320,
        "nan",
        "",
        " ",
        "\0",
        "'",
        "\u202e",
    ),
    *("A", "group", "label", "skill", "area", "> 0", ">= 1e999", "top", "x" * 5000, "../..", "*"),
    *(
        [],
        [[]],
        [1, 0],
        ["A", "A"],
        [3, 2, 1],
        {},
        {"a": {"b": 1}},
        {"A": ["B"]},
        {"column": "skill"},
    ),
]
FULL_SPEC = {
    "protected": {
        "group": {
            "privileged": ["A"],
            "merge": {"B": ["b2"]},
            "unknown": ["?"],
            "population": {"A": 0.5},
        },
        "tenure": {"bins": [-1, 0], "privileged": ">= 0"},
    },
    "label": {"column": "label", "favorable": [1], "missing": "exclude"},
    "score": {"column": "skill", "top": 0.4, "higher_is": "favorable"},
    "strata": ["area"],
    "by": "area",
    "keep": {"noise": "> -2"},
    "preset": "ll144",
    "worldview": "WYSIWYG",
    "favorable_label_type": "assistive",
    "gate": {"rules": {"four_fifths": 0.8, "theil_index": {"bound": 1}}, "reference": "privileged"},
    "mitigate": {"methods": ["dro"], "seed": 1},
}
KEYS = "data join columns sheet encoding decimal weight count prediction drop threshold".split()
SYNTAX = [
    *"{}[]:,&*!|>'\"%@`#-?\t\n\0\ufeff\ud7ff",
    "&a ",
    "*a ",
    "<<: ",
    "!!python/name:os.getcwd ",
    "---\n",
    '"\\ud800"',
]
TOKENS = [
    *"<>=!+-.e19 0,",
    "and",
    " AND ",
    ">=",
    "\u2265",
    "1e308",
    "inf",
    "nan",
    "\u0663",
    "9" * 400,
]


def mutated(tree, chance):
    tree = node = copy.deepcopy(tree)
    while True:
        key = chance.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not (isinstance(node[key], dict | list) and node[key]) or chance.random() < 0.15:
            break
        node = node[key]
    action = chance.random()
    if action < 0.15:
        del node[key]
    else:
        adds = action < 0.35 and isinstance(node, dict)
        node[chance.choice(KEYS) if adds else key] = copy.deepcopy(chance.choice(ODD))
    return tree


def fuzz_spec(chance):
    text = yaml.safe_dump(
        mutated(FULL_SPEC, chance), default_flow_style=chance.choice([None, False])
    )
    for _ in range(chance.choice([0, 0, 1, 3])):
        place = chance.randrange(len(text))
        text = text[:place] + chance.choice(SYNTAX) + text[place + chance.randrange(3) :]
    Path("spec.yaml").write_text(text, encoding="utf-8")
    report = fairaudit.measure("data.csv", "spec.yaml")
    assert str(report)
    assert report.to_json()


def fuzz_condition(chance):
    text = chance.choice(["> ", "<", "= ", ""]) + "".join(
        chance.choices(TOKENS, k=chance.randint(1, 4))
    )
    place = chance.choice(
        [
            {"protected": {"tenure": {"privileged": text}}},
            {"label": {"column": "skill", "favorable": text}},
            {"keep": {"noise": text}},
        ]
    )
    fairaudit.measure("data.csv", spec() | place).to_json()


def fuzz_model(chance):
    stored = json.loads(chance.choice(sorted(Path().glob("*/model.json"))).read_text())
    body = json.dumps(mutated(stored["model"], chance))
    # With a true checksum, so that the damage gets past the first check.
    digest = sha256(body.encode()).hexdigest()
    Path("model.json").write_text(f'{{"format_version": 1, "sha256": "{digest}", "model": {body}}}')
    model = fairaudit.load(".")
    assert ((model.predict_proba("data.csv") - 0.5) ** 2 <= 0.25).all()


def main(kind, runs):
    # Some allocators reserve gigabytes on import, without using them.
    reserved = int(Path("/proc/self/status").read_text().split("VmData:")[1].split()[0]) * 1024
    resource.setrlimit(resource.RLIMIT_DATA, (reserved + 4 * 2**30,) * 2)
    applicants(120).to_csv("data.csv", index=False)
    if kind == "model":
        methods = (
            "reductions equalized_odds optimized_preprocessing disparate_impact_remover "
            "individual_group"
        )
        for method in methods.split():
            options = spec(True, methods=[method], refit=False, select="fairest")
            fairaudit.mitigate(applicants(400, gap=2), options, out=method)
        fairaudit.mitigate(
            applicants(300, gap=2),
            spec(methods=["guarded_threshold"], model="boosting"),
            out="trees",
        )
    for seed in range(runs):
        signal.alarm(60)
        print(seed, flush=True)
        with suppress(fairaudit.InputError):
            globals()[f"fuzz_{kind}"](random.Random(seed))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
