from tacwright.learning.journal import Journal
from tacwright.runs.writer import write_run


async def test_a_stage_with_nothing_to_do_says_nothing_and_a_failure_shows(tmp_path):
    said = []
    stages = {"shorten": {"problems": 0, "proved": 0}, "search": {"problems": 3, "proved": 0}}
    with write_run(tmp_path) as run:
        journal = Journal(run, 0, lambda: 0.0, said.append)
        run.begin_invocation({})
        for name in (*stages, "final"):

            async def work(name=name):
                return stages.get(name, {})

            await journal.stage(1, name, work)
    assert said == ["Round 1, search: problems 3, proved 0"]
