# SPDX-License-Identifier: GPL-2.0-only
"""Builds a copy of the sources as a user would, against the headers of Debian's kernel."""

import os
import subprocess
from functools import cached_property
from pathlib import Path

from rig import cache
from rig.errors import check
from rig.ktap import Test

TIMEOUT = 1200
PLANT_IN = "core/lifecycle.cpp"
GLOBAL_CONSTRUCTOR = """
struct Planted {
    Planted() { asm volatile(""); }
};
Planted planted;
"""
FORBIDDEN_IMPORT = """
extern "C" int _printk(const char *format, ...);
int planted() { return _printk("planted"); }
"""


def execute(*command: str | Path) -> tuple[int, str]:
    environment = {name: value for name, value in os.environ.items()
                   if name not in ("MAKEFLAGS", "MAKELEVEL")}
    environment |= {"LC_ALL": "C", "PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
    result = subprocess.run(command, env=environment, text=True, timeout=TIMEOUT,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return result.returncode, result.stdout


def output_of(*command: str | Path) -> str:
    status, output = execute(*command)
    check(status == 0, f"{' '.join(map(str, command))} failed:\n{output[-4000:]}")
    return output


class BuildChecks:
    def __init__(self, tree: Path) -> None:
        self.tree = tree
        self.make = ["make", f"-j{os.cpu_count()}", "-C", str(tree)]

    @property
    def kdir(self) -> str:
        return f"KDIR={cache.kernel('stock').headers}"

    @cached_property
    def module(self) -> Path:
        """One whole build, which the checks share."""
        output_of(cache.RIG / "copy-sources.sh", self.tree)
        output = output_of(*self.make, self.kdir)
        check("warning:" not in output.lower(), f"the build warned:\n{output}")
        return self.tree / "rpcrdma.ko"

    def make_with_kdir(self) -> None:
        check(self.module.exists(), "make left no rpcrdma.ko at the root")

    def no_warning_at_w1(self) -> None:
        destination = self.tree.with_name("w1")
        destination.mkdir()
        cache.kernel("stock").module(destination)

    def make_from_headers(self) -> None:
        self.module.unlink()
        (self.tree / PLANT_IN).with_suffix(".o").unlink()
        output_of("make", "-C", cache.kernel("stock").headers, f"M={self.tree}")
        check(self.module.exists(), "make -C <headers> M= left no rpcrdma.ko")

    def missing_headers(self) -> None:
        status, output = execute("make", "-C", cache.TOP, f"KDIR={self.tree}/absent")
        check(status != 0 and "no kernel headers in" in output, f"make said:\n{output}")

    def identity(self) -> None:
        def field(name: str) -> list[str]:
            return sorted(output_of("modinfo", "-F", name, self.module).splitlines())

        for name, wanted in (("name", ["rpcrdma"]), ("alias", ["rpcrdma6", "svcrdma", "xprtrdma"])):
            check(field(name) == wanted, f"modinfo gives {name} {field(name)}, not {wanted}")
        # Both mean GPL-2.0-only to the kernel.
        check(field("license") in (["GPL"], ["GPL v2"]), f"the licence is {field('license')}")
        check(field("version"), "the module has no version, so it cannot be told from stock")

    def no_tests_inside(self) -> None:
        table = output_of("objdump", "--section-headers", "--syms", self.module)
        check("init_module" in table, "the module has no symbol table")
        found = [line for line in table.splitlines()
                 if "kunit" in line.lower() and str(self.module) not in line]
        check(not found, "\n".join(["KUnit is in the production module:", *found]))

    def _check_refused(self, code: str, *words: str) -> None:
        source = self.module.parent / PLANT_IN
        original = source.read_text()
        source.write_text(original + code)
        try:
            # A refused object must not be left behind for the next make to accept.
            for attempt in ("first", "second"):
                status, output = execute(*self.make, self.kdir)
                check(status != 0, f"the {attempt} build succeeded")
                check(all(word in output for word in words), f"it failed otherwise:\n{output}")
        finally:
            source.write_text(original)

    def refuses_global_constructor(self) -> None:
        self._check_refused(GLOBAL_CONSTRUCTOR, "constructor")

    def refuses_forbidden_import(self) -> None:
        self._check_refused(FORBIDDEN_IMPORT, "import", "_printk")

    def make_clean(self) -> None:
        def files(tree: Path) -> set[Path]:
            return {path.relative_to(tree) for path in tree.rglob("*") if path.is_file()}

        check(self.module.with_suffix(".o").exists(), "there is nothing to clean")
        output_of(*self.make, self.kdir, "clean")
        left = {path for path in files(self.tree) if not (cache.TOP / path).exists()
                or path.suffix in (".o", ".ko")}
        check(not left, f"make clean left {sorted(map(str, left))}")


def tests(scratch: Path) -> list[Test]:
    checks = BuildChecks(scratch / "build")
    return [Test(f"build {function.__name__}", function) for function in (
        checks.make_with_kdir, checks.no_warning_at_w1, checks.make_from_headers,
        checks.missing_headers, checks.identity, checks.no_tests_inside,
        checks.refuses_global_constructor, checks.refuses_forbidden_import, checks.make_clean)]
