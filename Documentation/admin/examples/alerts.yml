# SPDX-License-Identifier: GPL-2.0-only
#
# Prometheus alert rules for the output of "nfsrdma metrics". The thresholds are a start.
# They use the host's series, which count the peers that have none of their own too.
groups:
  - name: nfsrdma
    rules:
      - alert: NfsRdmaListenerDown
        expr: nfsrdma_listener_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "nfsd takes no RDMA connections on {{ $labels.local }}"
      - alert: NfsRdmaConnectionDown
        expr: nfsrdma_host_connections_down{role="client"} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "RPCs wait for a connection; run 'nfsrdma doctor'"
      - alert: NfsRdmaCallsUnanswered
        expr: nfsrdma_host_oldest_call_seconds > 30
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A Call has had no Reply for over 30 s; run 'nfsrdma doctor'"
      - alert: NfsRdmaConnectionsLost
        expr: increase(nfsrdma_host_lost_connections_total[15m]) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Connections keep failing; run 'nfsrdma events'"
      - alert: NfsRdmaRpcsFail
        expr: increase(nfsrdma_host_failed_rpcs_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Messages were malformed or refused; run 'nfsrdma events'"
      - alert: NfsRdmaTransportSlow
        expr: histogram_quantile(0.99, rate(nfsrdma_host_transport_duration_seconds_bucket[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Calls are slow to reach nfsd; check the fabric and the memory budget"
          description: >-
            This leaves out the RDMA Writes of Replies, so it stays silent if the fabric is slow
            only under READs. For that, compare the clients' nfsrdma_host_rpc_duration_seconds with
            the server's nfsrdma_host_nfsd_duration_seconds, and run 'nfsrdma doctor' on a client.
      - alert: NfsRdmaNfsdSlow
        expr: histogram_quantile(0.99, rate(nfsrdma_host_nfsd_duration_seconds_bucket[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "nfsd is slow to answer; check the storage and the number of threads"
      - alert: NfsRdmaBudgetNearlyFull
        expr: nfsrdma_budget_share_used_bytes{share="connections"} / nfsrdma_budget_share_limit_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "New clients will soon be refused; raise sunrpc.svc_rdma.memory_budget_mib"
      - alert: NfsRdmaPathDown
        expr: nfsrdma_path_state{state="down"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Path {{ $labels.path }} to {{ $labels.server }} is down"
