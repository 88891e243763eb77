# SPDX-License-Identifier: GPL-2.0-only
"""promtool on the metrics, and on the alert rules and the dashboard that are shipped."""

import json
import re
import subprocess

from lib import cache
from lib.errors import check

from .expect import check_equal
from .nfsrdma_paths_test import two_ports
from .sample_host import CLIENT, LISTENER, MOUNTED, OVER_RDMA, SERVED, VISITOR, times

EXAMPLES = cache.TOP / "Documentation/admin/examples"
RULES = EXAMPLES / "alerts.yml"
MINUTES = 40


def promtool(*arguments, text=""):
    result = subprocess.run([cache.promtool(), *arguments], input=text, text=True,
                            capture_output=True)
    check(result.returncode == 0, f"promtool: {result.stdout}{result.stderr}")


def run_tests(scratch, *tests):
    """JSON is YAML too."""
    file = scratch / "tests.json"
    file.write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    promtool("test", "rules", file)


def healthy_host(scratch):
    """With every kind of series."""
    host = two_ports(scratch)
    host.connections(LISTENER, CLIENT, SERVED)
    host.peers(MOUNTED | times("rpc", {100: 50}),
               VISITOR | times("transport", {10: 50}) | times("nfsd", {900: 50}))
    return host


def series_of(host):
    """As if each minute added as much again to each counter."""
    series = {}
    for line in host.nfsrdma("metrics").splitlines():
        if found := re.fullmatch(r"(\w+)(?:{(.*)})? (\S+)", line):
            name, labels, value = found.groups("")
            step = value if name.endswith(("_total", "_bucket", "_sum", "_count")) else 0
            series[f'{name}{{instance="a",{labels}}}'] = f"{value}+{step}x{MINUTES}"
    return series


def as_input(series):
    return [{"series": name, "values": values} for name, values in series.items()]


def expect(expression, value):
    return {"expr": expression, "eval_time": f"{MINUTES}m",
            "exp_samples": [{"labels": "{}", "value": value}]}


def test_metrics_pass_the_check(scratch):
    host = healthy_host(scratch)
    host.mounts((r'/a"b\134c\012d\377', OVER_RDMA))
    for arguments in ("metrics", "metrics --connections", "metrics --peers 0"):
        promtool("check", "metrics", text=host.nfsrdma(arguments))


def test_each_alert_fires_for_its_fault_alone(scratch):
    """The series are what the command prints for a host that has the fault."""
    def visitor(**fields):
        return lambda host: host.peers(MOUNTED, VISITOR | fields)

    path = dict(server="192.0.2.1", hold="none", path=1, local="any", remote="192.0.2.1",
                state="down", transports=0, homes=1, failures=1, last_error="path_silent")
    faults = {
        "": lambda host: None,
        "ListenerDown": lambda host: host.connections(LISTENER | {"state": "idle"}),
        "ConnectionDown": lambda host: host.connections(
            CLIENT | dict(state="idle", outage_ms=9000, rpcs_waiting=1)),
        "CallsUnanswered": lambda host: host.connections(SERVED | {"oldest_call_ms": 45_000}),
        "ConnectionsLost": visitor(lost_connections=1),
        "RpcsFail": visitor(failed_rpcs=1),
        "TransportSlow": visitor(**times("transport", {10: 90, 100_000: 10})),
        "NfsdSlow": visitor(**times("nfsd", {900: 90, 3_000_000: 10})),
        "BudgetNearlyFull": lambda host: host.budget(connections={"used": 700 << 20}),
        "PathDown": lambda host: host.table(path)}
    check_equal(re.findall(r"alert: NfsRdma(\w+)", RULES.read_text()), list(faults)[1:])
    tests = []
    for alert, cause in faults.items():
        host = healthy_host(scratch / (alert or "healthy"))
        cause(host)
        firing = f'ALERTS{{alertstate="firing",alertname="NfsRdma{alert}"}}'
        tests.append({"name": alert, "interval": "1m", "input_series": as_input(series_of(host)),
                      "promql_expr_test": [expect(f"count({alerts}) or vector(0)", int(bool(alert)))
                                           for alerts in ("ALERTS", firing)]})
    run_tests(scratch, *tests)


def test_each_query_of_the_dashboard_finds_series_with_its_legend(scratch):
    dashboard = json.loads((EXAMPLES / "dashboard.json").read_text())
    queries = [(target["expr"], re.findall(r"{{(\w+)}}", target["legendFormat"]))
               for panel in dashboard["panels"] for target in panel["targets"]]
    variable = re.findall(r"label_values\((\w+), (\w+)\)", json.dumps(dashboard["templating"]))
    check(len(queries) >= len(dashboard["panels"]) > 0 and variable, "the dashboard is empty")
    tests = []
    for query, labels in (*queries, *((name, [label]) for name, label in variable)):
        query = query.replace("$instance", "a").replace("$__rate_interval", "5m")
        tests += [expect(f'count(label_replace({query} >= 0, "has", "yes", "{label}", ".+") '
                         'and on (has) label_replace(vector(1), "has", "yes", "", "")) > bool 0', 1)
                  for label in labels]
    run_tests(scratch, {"interval": "1m", "promql_expr_test": tests,
                        "input_series": as_input(series_of(healthy_host(scratch)))})
