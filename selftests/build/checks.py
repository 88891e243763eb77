# SPDX-License-Identifier: GPL-2.0-only
"""Builds a copy of the sources as a user would, against the headers of Debian's kernel."""

import os
import subprocess
import tempfile
from functools import cached_property, partial
from pathlib import Path

from lib import cache
from lib.errors import check
from lib.ktap import Test

from . import altered_headers

TIMEOUT = 1200
PLANT_IN = "core/rdma/lifecycle.cpp"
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
# An option, whether the kernel has it built in or lacks it, and what the refusal must say.
UNFIT_CONFIGURATIONS = (
    ("SUNRPC_XPRT_RDMA", True, "its own rpcrdma built in"),
    ("SUNRPC", False, "(CONFIG_SUNRPC)"),
    ("SUNRPC_BACKCHANNEL", False, "(CONFIG_SUNRPC_BACKCHANNEL)"),
    ("INFINIBAND", False, "the RDMA core"),
    ("INFINIBAND_ADDR_TRANS", False, "the RDMA connection manager"),
    ("PROC_FS", False, "(CONFIG_PROC_FS)"),
    ("SYSCTL", False, "(CONFIG_SYSCTL)"),
    ("64BIT", False, "64-bit"),
    ("CC_IS_CLANG", True, "built with Clang"),
    ("X86_64", False, "untested on architectures other than"),
    ("RANDSTRUCT", True, "untested with randomised structure layouts"),
)
SWAP_AND_TRACING = ("SWAP", "NFS_SWAP", "SUNRPC_SWAP", "TRACEPOINTS", "TRACING", "EVENT_TRACING",
                    "BPF_EVENTS")
UNTESTED_SERIES = ("VERSION=6", "PATCHLEVEL=6")
GCC_WITHOUT_CXX = """#!/bin/sh
case "$*" in *"-x c++"*) echo "gcc: fatal error: cannot execute 'cc1plus'" >&2; exit 1 ;; esac
exec gcc "$@"
"""
ELF_MACHINE_ARM64 = 183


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


def make_in(directory: Path) -> list[str | Path]:
    return [*cache.kernel("stock").toolchain, "make", f"-j{os.cpu_count()}", "-C", directory]


def check_only_sources(tree: Path) -> None:
    files = (path.relative_to(tree) for path in tree.rglob("*") if path.is_file())
    left = [path for path in files
            if not (cache.TOP / path).exists() or path.suffix in (".o", ".ko")]
    check(not left, f"make clean left {sorted(map(str, left))}")


class BuildChecks:
    def __init__(self, tree: Path) -> None:
        self.tree = tree

    @property
    def make(self) -> list[str | Path]:
        return make_in(self.tree)

    @property
    def kdir(self) -> str:
        return f"KDIR={cache.kernel('stock').headers}"

    @cached_property
    def module(self) -> Path:
        """One whole build, which the checks share."""
        output_of(cache.SCRIPTS / "copy-sources.sh", self.tree)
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
        output_of(*make_in(cache.kernel("stock").headers), f"M={self.tree}")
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
        check(self.module.with_suffix(".o").exists(), "there is nothing to clean")
        output_of(*self.make, f"KDIR={self.tree}/absent", "clean")
        check_only_sources(self.tree)


class KernelChecks:
    """Builds for kernels other than the one that the guests run."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def _new_directory(self) -> Path:
        return Path(tempfile.mkdtemp(prefix="kernels-", dir=self.scratch))

    def _new_tree(self) -> Path:
        tree = self._new_directory()
        output_of(cache.SCRIPTS / "copy-sources.sh", tree)
        return tree

    def _headers(self, options: dict[str, bool]) -> Path:
        headers = cache.kernel("stock").headers
        if not options:
            return headers
        return altered_headers.alter(headers, self._new_directory() / "headers", options)

    def refuses(self, words: str, options: dict[str, bool], *variables: str) -> None:
        tree = self._new_tree()
        status, output = execute(*make_in(tree), f"KDIR={self._headers(options)}", *variables)
        errors = [line for line in output.splitlines() if "error:" in line]
        check(status != 0 and len(errors) == 1 and words in errors[0], f"make said:\n{output}")
        check(not list(tree.rglob("*.o")), f"make compiled all the same:\n{output}")

    def refuses_untested_series(self) -> None:
        self.refuses("untested on Linux 6.6", {}, *UNTESTED_SERIES)

    def refuses_unfit_kernel_despite_override(self) -> None:
        self.refuses("the RDMA core", {"INFINIBAND": False}, "UNTESTED_KERNEL=1")

    def refuses_missing_cxx(self) -> None:
        compiler = self._new_directory() / "gcc"
        compiler.write_text(GCC_WITHOUT_CXX)
        compiler.chmod(0o755)
        self.refuses("needs g++", {}, f"CC={compiler}")

    def untested_series_builds_on_request_and_cleans(self) -> None:
        tree = self._new_tree()
        kbuild = [*make_in(self._headers({})), f"M={tree}", *UNTESTED_SERIES]
        output_of(*kbuild, "UNTESTED_KERNEL=1", "shim/linux/module.o")
        check((tree / "shim/linux/module.o").exists(), "nothing was compiled")
        output_of(*kbuild, "clean")
        check_only_sources(tree)

    def without_swap_and_tracing(self) -> None:
        """Compiles only the shims that have to do with either."""
        tree = self._new_tree()
        headers = self._headers(dict.fromkeys(SWAP_AND_TRACING, False))
        output_of(*make_in(headers), f"M={tree}", "W=1", "KCFLAGS=-Werror",
                  "shim/linux/trace.o", "shim/sunrpc/xprt.o", "shim/sunrpc/rpc.o")
        symbols = output_of("nm", tree / "shim/linux/trace.o")
        check("shim_trace_" in symbols and "__tracepoint" not in symbols, f"nm gives:\n{symbols}")

    def for_oldest_series(self) -> None:
        module = cache.kernel("stock", "6.1").module(self._new_directory())
        release = output_of("modinfo", "-F", "vermagic", module)
        check(release.startswith("6.1."), f"the module is for {release}")

    def for_arm64(self) -> None:
        module = cache.arm64_kernel().module(self._new_directory(), "rpcrdma.ko",
                                             "ARCH=arm64", "CROSS_COMPILE=aarch64-linux-gnu-")
        machine = int.from_bytes(module.read_bytes()[18:20], "little")
        check(machine == ELF_MACHINE_ARM64, f"the module is for ELF machine {machine}")


def tests(scratch: Path) -> list[Test]:
    checks = BuildChecks(scratch / "build")
    kernels = KernelChecks(scratch)
    functions = [
        checks.make_with_kdir, checks.no_warning_at_w1, checks.make_from_headers,
        checks.missing_headers, checks.identity, checks.no_tests_inside,
        checks.refuses_global_constructor, checks.refuses_forbidden_import, checks.make_clean,
        kernels.refuses_untested_series, kernels.refuses_unfit_kernel_despite_override,
        kernels.refuses_missing_cxx, kernels.untested_series_builds_on_request_and_cleans,
        kernels.without_swap_and_tracing]
    # These do not depend on the series, so make matrix runs them once.
    if cache.SERIES == "6.12":
        functions += [kernels.for_oldest_series, kernels.for_arm64]
    return [*(Test(f"build {function.__name__}", function) for function in functions),
            *(Test(f"build refuses CONFIG_{name}={'y' if built_in else 'n'}",
                   partial(kernels.refuses, words, {name: built_in}))
              for name, built_in, words in UNFIT_CONFIGURATIONS)]
