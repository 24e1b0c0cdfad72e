"""A program that was written against the release keeps working: names may come, and none may go."""

import pytest
from support import release


def test_commands_and_flags(pinned):
    assert "tacwright train critic --base VALUE" in pinned["commands"]
    assert release.broken_promises(pinned["commands"], release.command_facts()) == []


def test_python_names_and_arguments(pinned):
    assert release.broken_promises(pinned["python"], release.python_facts()) == []


def test_routes_and_their_fields(pinned, context):
    assert release.broken_promises(pinned["routes"], release.route_facts()) == []


async def test_tools_and_their_fields(pinned, tmp_path):
    assert release.broken_promises(pinned["tools"], await release.tool_facts(tmp_path)) == []


def test_json_fields_of_the_commands_that_store_nothing(pinned, stored):
    results = release.in_one_process(*release.READ_ONLY.values(), cwd=stored)
    for name, (_, output) in zip(release.READ_ONLY, results, strict=True):
        assert release.broken_promises(pinned[f"{name} --json"], release.fields(output)) == []


@pytest.mark.parametrize(
    ("now", "broken"),
    [
        ({"f", "f takes a", "needs f: a", "f takes b", "g", "needs g: a"}, []),
        ({"f", "f takes a"}, []),
        ({"f"}, ["f takes a"]),
        ({"f", "f takes a", "f takes b", "needs f: b"}, ["needs f: b"]),
    ],
)
def test_only_removals_and_new_demands_break_a_promise(now, broken):
    assert release.broken_promises(["f", "f takes a", "needs f: a"], now) == broken
