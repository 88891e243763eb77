# SPDX-License-Identifier: GPL-2.0-only
"""The headers of a kernel as they would be with another configuration, made mostly of links."""

import re
from pathlib import Path

from lib.errors import check

AUTO_CONF = Path("include/config/auto.conf")
AUTOCONF_H = Path("include/generated/autoconf.h")
MAKEFILE = Path("Makefile")


def _link_all_but(source: Path, copy: Path, own_files: list[Path]) -> None:
    copy.mkdir()
    for entry in source.iterdir():
        inside = [path.relative_to(entry.name) for path in own_files if path.parts[0] == entry.name]
        if not inside:
            (copy / entry.name).symlink_to(entry)
        elif entry.is_dir():
            _link_all_but(entry, copy / entry.name, inside)


def alter(headers: Path, copy: Path, options: dict[str, bool]) -> Path:
    """Each option, named without CONFIG_, becomes built in or absent."""
    headers = headers.resolve()
    texts = {path: (headers / path).read_text() for path in (AUTO_CONF, AUTOCONF_H, MAKEFILE)}
    original = texts[AUTO_CONF]
    for name, built_in in options.items():
        for path, line in ((AUTO_CONF, f"CONFIG_{name}=y"),
                           (AUTOCONF_H, f"#define CONFIG_{name} 1")):
            texts[path] = re.sub(rf"(?m)^(#define )?CONFIG_{name}(_MODULE)?[ =].*\n", "",
                                 texts[path]) + (f"{line}\n" if built_in else "")
    check(texts[AUTO_CONF] != original, f"the kernel already has {options}")
    texts[MAKEFILE] = texts[MAKEFILE].replace(str(headers), str(copy))
    _link_all_but(headers, copy, list(texts))
    for path, text in texts.items():
        (copy / path).write_text(text)
    return copy
