# SPDX-License-Identifier: GPL-2.0-only
"""A slip in a plan or on a command line is an error, and never a shorter list of tests."""

import re

import plans
from lib import cache
from runner import programs
from runner.scenario import scenarios
from runner.selection import Row, choose, planned

from .expect import check_command_refuses, check_equal, refused

ROW = Row("stock", "ours/ours", "3", "sweep")


def names(choices):
    return [choice.name for choice in choices]


def test_row_selects_scenarios_and_groups(scratch):
    check_equal(names(planned([Row("stock", "ours/stock", "3", "fio ganesha", "short", "iommu")])),
                [f"{name} --nfs 3 --pairing ours/stock --kernel stock --form short --device iommu"
                 for name in ("fio", "ganesha_paths", "ganesha_paused",
                              "ganesha_restart", "ganesha_sweep")])


def test_default_form_follows_the_kernel(scratch):
    debug = ROW._replace(kernel="debug")
    chosen = planned([ROW, debug, debug._replace(form="full")])
    check_equal([choice.setting.short for choice in chosen], [False, True, False])


def test_mistyped_name(scratch):
    with refused("'swep'"):
        planned([ROW._replace(names="fio swep")])


def test_row_without_names(scratch):
    with refused("names nothing"):
        planned([ROW._replace(names="")])


def test_mistyped_field(scratch):
    for field, value in (("kernel", "debian"), ("pairing", "ours/our"), ("version", "4"),
                         ("form", "shrot"), ("form", "iommu"), ("device", "bonce")):
        with refused(field, f"'{value}'"):
            planned([ROW._replace(**{field: value})])


def test_name_that_does_not_apply_to_its_row(scratch):
    for name in ("xattrs", "no_memory", "stock_module", "ganesha"):
        with refused(f"'{name}'", "does not apply"):
            planned([ROW._replace(version="4.2"), ROW._replace(names=f"sweep {name}")])


def test_device_that_the_kernel_cannot_have(scratch):
    for kernel, device in (("debug", "iommu"), ("stock", "dma-debug")):
        with refused(device, "always be skipped"):
            planned([ROW._replace(kernel=kernel, device=device)])


def test_command_line_needs_only_one_case_of_each_name(scratch):
    rows = [ROW._replace(names="xattrs", version=version) for version in ("3", "4.2")]
    check_equal(names(choose(rows)), ["xattrs --nfs 4.2 --pairing ours/ours --kernel stock"])


def test_every_scenario_is_in_a_plan(scratch):
    rows = [*plans.full(), *plans.SOAK_STOCK, *plans.SOAK_DEBUG]
    check_equal({choice.scenario.name for choice in planned(rows)}, set(scenarios()))


def test_every_fuzzer_and_linter_is_listed(scratch):
    check_equal({file.stem for file in (cache.TOP / "selftests/fuzz").glob("*.cpp")},
                set(programs.FUZZ_TARGETS))
    cases = re.findall(r"^([\w-]+)\) ", (cache.TOP / "scripts/lint.sh").read_text(), re.MULTILINE)
    check_equal(set(cases), {"format", *programs.LINTERS})


def test_run_refuses_a_name_that_does_not_apply(scratch):
    check_command_refuses(["selftests/run", "sweep", "xattrs", "--nfs", "3"], "'xattrs'")


def test_run_refuses_an_option_that_chooses_nothing(scratch):
    check_command_refuses(["selftests/run", "fuzz", "--nfs", "3"], "name a scenario")


def test_run_refuses_a_mistyped_stage(scratch):
    check_command_refuses(["selftests/run", "soak-fuz"], "'soak-fuz'")


def test_mistyped_series(scratch):
    for command in ("run", "benchmark", "demo"):
        check_command_refuses(["env", "KERNEL=6.21", f"selftests/{command}", "--help"],
                              "KERNEL=6.21", "6.12")


def test_mistyped_part(scratch):
    check_command_refuses(["selftests/benchmark", "clock", "memroy"], "'memroy'")
    check_command_refuses(["selftests/test-install", "clone", "vendr"], "the parts are")
