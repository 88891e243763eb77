# SPDX-License-Identifier: GPL-2.0-only
"""Each planted bug still finds its place in the source, long before `make mutants` would say so."""

from lib import cache
from runner import dma_mutants
from sim import mutants


def test_the_simulators_mutants_apply(_):
    mutants.check_that_all_apply(cache.TOP)


def test_the_dma_mutants_apply(_):
    for mutant in dma_mutants.MUTANTS:
        for edit in mutant.edits:
            edit.text(cache.TOP, mutant.bug)
