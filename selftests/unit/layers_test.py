# SPDX-License-Identifier: GPL-2.0-only
"""The lint check "layers" finds each violation that is planted in a small tree, and no other."""

import subprocess

from lib import cache

from .expect import check_equal

ORDER = ("base", "proto", "kernel", "memory", "monitor", "rdma")
CLEAN = {
    "scripts/build/source-folders": "include\ncore\nxprtrdma\nsvcrdma\nshim\n",
    "include/rpcrdma/shim/types.h": "#include <linux/types.h>\n",
    "include/rpcrdma/shim/cm.h": "#include <rpcrdma/shim/types.h>\n",
    **{f"include/rpcrdma/{layer}/a.hpp": "#include <optional>\n" for layer in ORDER},
    "core/proto/a.cpp": "#include <rpcrdma/shim/types.h>\n#include <rpcrdma/layout.h>\n"
                        "// #include <rpcrdma/rdma/a.hpp>\n/* shim_now()\n*/ shim_xdr xdr;\n",
    "core/kernel/a.cpp": "#include <rpcrdma/shim/cm.h>\nint now = shim_now();\n",
    "core/kernel/private.hpp": "",
    "xprtrdma/call.hpp": "#include <rpcrdma/rdma/a.hpp>\n",
    "xprtrdma/call.cpp": '#include "call.hpp"\n',
    "svcrdma/reply.hpp": "#include <rpcrdma/shim/cm.h>\n",
    "shim/internal.h": "#include <rpcrdma/probed.h>\n#include <rdma/ib_verbs.h>\n",
    "shim/rdma/cm.c": '#include <rpcrdma/shim/cm.h>\n#include "../internal.h"\n',
    "kunit/expect.hpp": "",
}


def findings(tree, planted):
    for path, text in {**CLEAN, **planted}.items():
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(text)
    result = subprocess.run([cache.TOP / "scripts/check-layers.py", tree],
                            capture_output=True, text=True)
    check_equal((result.returncode, result.stderr), (1 if result.stdout else 0, ""))
    for path in planted:
        (tree / path).unlink()
    return result.stdout.splitlines()


def check_refused(tree, source, layer, *pairs):
    """Each pair is what follows #include, and the file that this means."""
    check_equal(findings(tree, {source: "".join(f"#include {name}\n" for name, _ in pairs)}),
                [f"{source}:{number}: {layer} may not include {target}"
                 for number, (_, target) in enumerate(pairs, 1)])


def public(name):
    return f"<rpcrdma/{name}>", f"include/rpcrdma/{name}"


def test_clean_tree(scratch):
    check_equal(findings(scratch, {}), [])


def test_each_layer_includes_only_those_below(scratch):
    everything = "".join(f"#include <rpcrdma/{layer}/a.hpp>\n" for layer in ORDER)
    for rank, layer in enumerate(ORDER):
        for source in (f"core/{layer}/b.cpp", f"include/rpcrdma/{layer}/b.hpp"):
            check_equal(findings(scratch, {source: everything}),
                        [f"{source}:{above + 1}: {layer} may not include "
                         f"include/rpcrdma/{ORDER[above]}/a.hpp"
                         for above in range(rank + 1, len(ORDER))])


def test_roles_do_not_include_each_other(scratch):
    check_refused(scratch, "xprtrdma/b.cpp", "xprtrdma",
                  ('"../svcrdma/reply.hpp"', "svcrdma/reply.hpp"))
    check_refused(scratch, "svcrdma/b.cpp", "svcrdma",
                  ("<../xprtrdma/call.hpp>", "xprtrdma/call.hpp"))


def test_shims_include_only_shim_headers(scratch):
    check_refused(scratch, "shim/linux/b.c", "the C shims", public("base/a.hpp"),
                  ('"../../xprtrdma/call.hpp"', "xprtrdma/call.hpp"))
    check_refused(scratch, "include/rpcrdma/shim/b.h", "shim", public("base/a.hpp"),
                  ('"../../../shim/internal.h"', "shim/internal.h"))


def test_pure_layers_make_no_shim_call(scratch):
    for layer in ("base", "proto"):
        check_refused(scratch, f"include/rpcrdma/{layer}/b.hpp", layer, public("shim/cm.h"))
    check_equal(findings(scratch, {"core/proto/b.cpp": '/*\n*/\nextern "C" int shim_now ();\n'}),
                ["core/proto/b.cpp:3: proto may not call shim_now()"])


def test_other_spellings_get_no_further(scratch):
    upward = "include/rpcrdma/rdma/a.hpp"
    check_refused(scratch, "include/rpcrdma/memory/b.hpp", "memory", ('"../rdma/a.hpp"', upward),
                  ('"rpcrdma/rdma/a.hpp"', upward), ("<rpcrdma/base/../rdma/a.hpp>", upward),
                  ("<./rpcrdma/rdma/a.hpp>", upward), (f'"{scratch / upward}"', upward),
                  ("/* why */ <rpcrdma/rdma/a.hpp>", upward))
    check_equal(findings(scratch, {"core/rdma/b.cpp": "  #  include HEADER\n"}),
                ["core/rdma/b.cpp:1: an include must name its file"])


def test_private_and_foreign_headers(scratch):
    check_refused(scratch, "core/rdma/b.cpp", "rdma", public("probed.h"),
                  ('"../kernel/private.hpp"', "core/kernel/private.hpp"),
                  ('"../../xprtrdma/call.hpp"', "xprtrdma/call.hpp"),
                  ('"../../shim/internal.h"', "shim/internal.h"),
                  ('"../../kunit/expect.hpp"', "kunit/expect.hpp"),
                  ("<linux/slab.h>", "the kernel's linux/slab.h"))


def test_loose_files_and_unknown_folders(scratch):
    for source in ("core/b.cpp", "include/rpcrdma/b.hpp", "include/b.h", "core/misc/b.cpp",
                   "core/shim/b.cpp", "include/rpcrdma/misc/b.hpp"):
        check_equal(findings(scratch, {source: ""}),
                    [f"{source}: {source.rpartition('/')[0]}/ is not the folder of a layer"])
    planted = {"scripts/build/source-folders": "extra\n", "extra/b.cpp": ""}
    check_equal(findings(scratch, planted), ["extra/b.cpp: extra/ is not the folder of a layer"])


def test_link_to_a_higher_layer(scratch):
    findings(scratch, {})
    (scratch / "include/rpcrdma/base/b.hpp").symlink_to("../rdma/a.hpp")
    check_equal(findings(scratch, {}),
                ["include/rpcrdma/base/b.hpp: a link would put a file in two layers"])
