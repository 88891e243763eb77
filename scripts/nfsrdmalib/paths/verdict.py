# SPDX-License-Identifier: GPL-2.0-only
"""Do the visits to a server agree?"""

from typing import NamedTuple, Optional

from ..rpc.nfs4 import Identity
from .visit import Export, Visit

# From the worst.
LEVELS = ("fault", "unchecked", "ok")


class Verdict(NamedTuple):
    level: str
    message: str


def worst(levels: list[str]) -> str:
    return min(levels, key=LEVELS.index, default="ok")


def text_of(name: bytes) -> str:
    return name.decode() if name.isascii() and name.decode().isprintable() else f"0x{name.hex()}"


def described(identity: Optional[Identity]) -> str:
    if not identity:
        return "a server without NFSv4.1"
    minor = f" (minor id {identity.minor_id})" if identity.minor_id else ""
    return f"owner '{text_of(identity.owner)}'{minor} in scope '{text_of(identity.scope)}'"


def _difference(visits: list[Visit], export: Export, rights: bool) -> Optional[str]:
    reached = [(visit, visit.roots[export]) for visit in visits if export in visit.roots]
    for visit, root in reached[1:]:
        first, wanted = reached[0]
        if root.handle != wanted.handle:
            return f"{export.path} has another file handle for {visit} than for {first}"
        if rights and root.rights != wanted.rights:
            found, usual = ("+".join(one.named_rights) or "nothing" for one in (root, wanted))
            return (f"{export.path} grants {found} to {visit}, but {usual} to {first}; export it "
                    "to every local address with the same options")
    return None


def of_server(visits: list[Visit], exports: list[Export]) -> Verdict:
    answered = [visit for visit in visits if visit.answered]
    for visit in answered:
        if visit.identity != answered[0].identity:
            return Verdict("fault", f"not the same server: {visit} reaches "
                                    f"{described(visit.identity)}, but {answered[0]} reaches "
                                    f"{described(answered[0].identity)}")
    if len(answered) < len(visits):
        return Verdict("unchecked", f"only {len(answered)} of {len(visits)} connections told which "
                                    "server they reach")
    if identity := answered[0].identity:
        return Verdict("ok", f"every pair reaches the same server, {described(identity)}")
    for export in exports:
        if difference := _difference(visits, export, rights=False):
            return Verdict("fault", f"not the same server: {difference}")
    if any(all(export in visit.roots for visit in visits) for export in exports):
        return Verdict("ok", "every pair reaches the same server, as far as file handles show")
    return Verdict("unchecked", "without NFSv4.1, only an export that every pair reaches shows "
                                "whether the server is the same")


def of_export(visits: list[Visit], export: Export) -> Verdict:
    if difference := _difference(visits, export, rights=True):
        return Verdict("fault", f"not the same export: {difference}")
    if missed := sum(export not in visit.roots for visit in visits):
        return Verdict("unchecked", f"only {len(visits) - missed} of {len(visits)} connections "
                                    f"reached {export.path}")
    return Verdict("ok", f"every pair reaches the same export {export.path}")
