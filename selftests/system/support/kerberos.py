# SPDX-License-Identifier: GPL-2.0-only
"""An MIT KDC in the server guest, and the GSS daemons of both."""

import base64
import contextlib
from collections.abc import Iterator

from guest.pair import EXPORT_OPTIONS, Pair

REALM = "RIG.TEST"
CONFIGURATION = f"""
[libdefaults]
    default_realm = {REALM}
    rdns = false
    dns_lookup_kdc = false
    dns_canonicalize_hostname = false
    qualify_shortname = ""
[realms]
    {REALM} = {{
        kdc = server
    }}
"""


def _make_realm(pair: Pair) -> None:
    pair.on_both(lambda host: host.run(f"""
        cat >/etc/krb5.conf
        printf '%s\\n' '127.0.0.1 localhost' '{pair.server.address} server' \\
            '{pair.client.address} client' >/etc/hosts
        modprobe rpcsec_gss_krb5""", stdin=CONFIGURATION.encode()))
    keytab = pair.server.run("""
        kdb5_util create -s -P throwaway >&2
        for name in server client; do
            kadmin.local addprinc -randkey nfs/$name >&2
            kadmin.local ktadd -k /etc/$name.keytab nfs/$name >&2
        done
        mv /etc/server.keytab /etc/krb5.keytab
        base64 /etc/client.keytab
        exec </dev/null >/dev/console 2>&1
        krb5kdc
        rpc.svcgssd""")
    pair.client.run("""
        cat >/etc/krb5.keytab
        mkdir -p /run/rpc_pipefs
        mount -t rpc_pipefs rpc_pipefs /run/rpc_pipefs""", stdin=base64.b64decode(keytab))


@contextlib.contextmanager
def realm(pair: Pair) -> Iterator[None]:
    """Within it, mount the name "server". Outside, no mount picks Kerberos by itself."""
    if not pair.server.run("pidof krb5kdc || true"):
        _make_realm(pair)
    pair.server.run(f"exportfs -o {EXPORT_OPTIONS},sec=krb5:krb5i:krb5p '*:{pair.export}'")
    pair.client.run("rpc.gssd </dev/null >/dev/console 2>&1")
    yield
    pair.client.run("kill $(pidof rpc.gssd)")
    pair.server.run(f"exportfs -u '*:{pair.export}'; "
                    f"exportfs -o {EXPORT_OPTIONS} '*:{pair.export}'")
