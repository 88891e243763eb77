# SPDX-License-Identifier: GPL-2.0-only
"""A parallel build on the mount gives the same objects as a local one."""

from lib.errors import check
from system.support.case import SCRATCH
from system.support.faults import writing

MAKEFILE = """
program: $(patsubst %.c,%.o,$(wildcard *.c))
\ttcc -r -o $@ $(sort $^)
%.o: %.c table.h
\ttcc -c -o $@ $<
"""


def run(case):
    units = 12 if case.short else 400
    case.client.run(f"""
        mkdir {SCRATCH}/tree; cd {SCRATCH}/tree; cat >Makefile
        seq -s , 9000 >table.h
        for unit in $(seq {units}); do
            printf 'int table%d[] = {{ %d,\\n#include "table.h"\\n}};\\n' $unit $unit >unit$unit.c
        done""", stdin=MAKEFILE.encode())
    with case.mounted(), writing(case, 1):
        case.client.run(f"cp -r {SCRATCH}/tree {case.on_client}; "
                        f"make -s -j 16 -C {case.on_client}/tree", 1800)
        case.client.run(f"make -s -j 2 -C {SCRATCH}/tree", 1800)
        local = case.client.run(f"cd {SCRATCH}/tree; sha256sum *.o program").splitlines()
        stored = case.server.run(f"cd {case.on_server}/tree; sha256sum *.o program").splitlines()
        check(len(local) == units + 1, f"the local build made {len(local)} files")
        check(stored == local, f"these differ: {sorted(set(stored) ^ set(local))}")
