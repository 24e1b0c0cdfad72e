"""A class's name tells its role."""

import ast
from collections import Counter
from pathlib import Path

import tacwright

SAME_ROLE = {"Conjecture", "Verified"}
"""The conjecturers' guesses; and a verdict on a record, in Python and over HTTP."""


def test_no_two_classes_share_a_name_unless_they_are_the_same_role():
    modules = [ast.parse(p.read_bytes()) for p in Path(tacwright.__file__).parent.rglob("*.py")]
    names = Counter(x.name for m in modules for x in m.body if isinstance(x, ast.ClassDef))
    assert {name for name, count in names.items() if count > 1} == SAME_ROLE
