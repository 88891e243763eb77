# SPDX-License-Identifier: GPL-2.0-only
"""A slip in a scenario's file is an error, and never a test that is left out in silence."""

from collections import Counter
from types import ModuleType
from unittest.mock import Mock

from peer.bench import run_subtests
from runner.scenario import files_by_name, scenario_in

from .expect import check_equal, refused

RUN = "def run(case):\n    pass\n"


def load(scratch, text):
    file = scratch / "sample.py"
    file.write_text(text)
    module = ModuleType("sample")
    module.__file__ = str(file)
    exec(text, vars(module))
    return scenario_in(module, "faults")


def make_files(scratch, *paths):
    for path in paths:
        (scratch / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch / path).touch()


def test_settings_are_read(scratch):
    scenario = load(scratch, f'VERSIONS = ("3",)\nKERNELS = ("debug",)\nNEEDS_KNOBS = True\n{RUN}')
    check_equal((scenario.name, scenario.versions, scenario.kernels, scenario.needs_knobs),
                ("sample", ("3",), ("debug",), True))
    check_equal((len(scenario.pairings), scenario.disruptive), (4, True))


def test_own_constants_are_allowed(scratch):
    check_equal(load(scratch, "SIZE = 7\ndef run(case):\n    return SIZE\n").run(None), 7)


def test_misspelt_setting(scratch):
    for name in ("VERSION", "NEED_KNOBS", "versions", "ONLY_ON"):
        with refused("sample.py", name):
            load(scratch, f"{name} = True\n{RUN}")


def test_misspelt_setting_that_the_file_reads(scratch):
    with refused("MACHINES", "MACHINE?"):
        load(scratch, "MACHINES = 1\ndef run(case):\n    return MACHINES\n")


def test_wrong_value_of_a_setting(scratch):
    for line in ('VERSIONS = ("4",)', 'VERSIONS = ("3")', "VERSIONS = ()", 'KERNELS = ("debgu",)',
                 'PAIRINGS = ("ours/our",)', 'DISRUPTIVE = "False"', "MACHINE = 2048"):
        with refused("sample.py", line.split()[0]):
            load(scratch, f"{line}\n{RUN}")


def test_no_run_function(scratch):
    with refused("sample.py", "run(case)"):
        load(scratch, 'VERSIONS = ("3",)\n')


def test_misspelt_subtest(scratch):
    with refused("sample.py", "tset_fence"):
        load(scratch, f"def tset_fence(client):\n    pass\n{RUN}")


def test_subtests_whose_results_are_dropped(scratch):
    subtest = "def test_fence(client):\n    pass\n"
    with refused("sample", "tally"):
        load(scratch, subtest + RUN).run(None)
    scenario = load(scratch, f"{subtest}def run(case):\n    return case\n")
    check_equal(scenario.run(Counter(failed=1)), Counter(failed=1))


def test_no_subtest_to_run(scratch):
    with refused("sample", "test_*"):
        run_subtests({"__name__": "sample"}, Mock(), Mock())


def test_every_file_is_a_scenario(scratch):
    make_files(scratch, "one/__init__.py", "one/b.py", "one/9p.py", "two/A.py")
    check_equal(list(files_by_name(scratch, ("one", "two"))), ["9p", "b", "A"])


def test_two_scenarios_of_one_name(scratch):
    make_files(scratch, "one/restart.py", "two/restart.py")
    with refused("one/restart.py", "two/restart.py"):
        files_by_name(scratch, ("one", "two"))


def test_scenario_named_as_a_group(scratch):
    make_files(scratch, "one/two.py", "two/b.py")
    with refused("one/two.py", "group"):
        files_by_name(scratch, ("one", "two"))


def test_scenario_outside_the_groups(scratch):
    make_files(scratch, "one/a.py", "support/b.py")
    for path in ("loose.py", "three/c.py", "one/deeper/d.py"):
        make_files(scratch, path)
        with refused(path, "none of the groups"):
            files_by_name(scratch, ("one",))
        (scratch / path).unlink()


def test_group_without_scenarios(scratch):
    make_files(scratch, "one/a.py")
    with refused("two", "no scenario"):
        files_by_name(scratch, ("one", "two"))
