// SPDX-License-Identifier: GPL-2.0-only
// The name and the plain words for each failure.
#include <rpcrdma/kernel/check.hpp>
#include <rpcrdma/monitor/failure.hpp>
#include <rpcrdma/shim/cm.h>

namespace rpcrdma {
namespace {

using enum Cause;
constexpr int any = Explanation::any_code;
constexpr int no_device = -19; // ENODEV, on every architecture

// The first row that matches applies.
constexpr Explanation table[] = {
	{none, any, "none", "nothing has failed"},
	{closed_locally, any, "closed_locally",
	 "this host closed the connection, as it does at an unmount, when it is idle or when "
	 "sunrpc wants a new one"},
	{closed_by_nfsd, any, "closed_by_nfsd",
	 "nfsd closed the connection, as it does when it stops, has too many connections, finds "
	 "one idle for minutes, or drops a request because rpc.mountd, rpc.idmapd or the GSS "
	 "daemon does not answer"},
	{closed_by_admin, any, "closed_by_admin",
	 "an admin of this host closed the connection; the client makes a new one when it needs it"},
	{peer_disconnected, any, "peer_disconnected",
	 "the peer closed the connection, as a client does when a Reply takes longer than its "
	 "timeo, a server when nfsd stops, and either after an error; its own log may say why"},
	{flushed, any, "queue_pair_error",
	 "the device stopped the queue pair and gave no reason; check for an MTU mismatch, packet "
	 "loss, a link or an address that has gone, and in the peer's log for a key that this host "
	 "refused"},

	{address_unresolved, int(Errno::timed_out), "no_neighbour",
	 "no host answers for this address, or its router does not; check the address, the link, "
	 "that the peer is up, and that the neighbour table is not full"},
	{address_unresolved, int(Errno::address_unavailable), "no_local_address",
	 "this host does not have the path's local address; compare paths.conf with 'ip address'"},
	{address_unresolved, no_device, "no_rdma_device",
	 "no RDMA device on the route to this address; compare 'rdma link' with 'ip route get'"},
	// Each kind of route that refuses has an errno of its own.
	{address_unresolved, any, "no_route", "no route to this address; check 'ip route'"},
	{route_unresolved, any, "no_path",
	 "no RDMA path to this address; check the port's state, on InfiniBand the subnet manager, "
	 "and on RoCE that the interface's MTU is at least 352"},
	{unreachable, any, "unreachable",
	 "the peer is unreachable, or its MAC address changed during the handshake; check the "
	 "link, and that the peer has an RDMA device"},
	{rejected, SHIM_REJECT_NO_SERVICE, "no_listener",
	 "nothing listening on that port; check the port, the address, and rdma=y in the server's "
	 "nfs.conf"},
	{rejected, int(Errno::refused), "no_listener",
	 "nothing listening on that port; check the port, the address, and rdma=y in the server's "
	 "nfs.conf"},
	{rejected, SHIM_REJECT_STALE, "stale_connection",
	 "the peer still remembered an earlier connection; the next attempt should work"},
	{rejected, any, "rejected",
	 "the peer refused the connection, as a server does that is out of memory or beyond its "
	 "budget, and a client that has given up waiting; its own log may say why"},
	{handshake_failed, any, "handshake_failed",
	 "this host could not complete the handshake: the peer gave up first, the route to it has "
	 "gone, or the device refused; check the peer's log and the driver's messages"},
	{handshake_timeout, any, "no_answer",
	 "the peer did not answer; check that it is up, is not stuck, has an RDMA device and a "
	 "route back, and that no firewall drops UDP port 4791"},
	{peer_refuses_reads, any, "no_rdma_reads",
	 "the peer allows no RDMA Reads, which NFS needs; check its RDMA device"},
	{unsuitable_device, int(Errno::not_supported), "no_local_invalidate",
	 "the device's driver cannot invalidate a key locally, which a client needs; it can only "
	 "serve"},
	{unsuitable_device, any, "unsuitable_device",
	 "the device lacks fast registration, or its limits are too low; see 'ibv_devinfo -v'"},
	{no_resources, any, "no_resources",
	 "out of memory, bounce buffers or device resources; check free memory, 'rdma resource', "
	 "and the log for swiotlb"},
	{over_budget, any, "over_budget",
	 "the server has as many connections as its memory budget allows; raise the sysctl "
	 "sunrpc.svc_rdma.memory_budget_mib, or lower the clients' nconnect"},
	{no_first_call, any, "no_first_call",
	 "the peer connected and sent nothing for 60 s; check whether it is an NFS client, and "
	 "whether its packets arrive"},
	{device_removed, any, "device_removed",
	 "the RDMA device was removed; service resumes when one is added"},
	{address_changed, any, "address_changed",
	 "the local address moved to another port, as in a bond failover"},
	{address_removed, any, "address_removed",
	 "the address that the client had connected to was removed from this host"},
	{neighbour_changed, any, "neighbour_changed",
	 "the peer's MAC address changed, as in a failover, or was forgotten "
	 "and not found again; check 'ip neighbour'"},
	{mtu_too_small, any, "mtu_too_small",
	 "an MTU mismatch: this host's interface has a smaller MTU than the connection, so large "
	 "packets do not pass; give both hosts and the switches the same MTU"},
	{key_withdrawn, any, "key_withdrawn",
	 "the client's device refused a Reply that invalidates a key; that is harmless after a "
	 "process was killed there, and otherwise check the client's log"},
	{late_reply, any, "late_reply",
	 "the device refused a message, most likely the late Reply to an RPC whose process had "
	 "been killed; that is harmless"},

	{path_silent, any, "path_silent",
	 "the server's adapter does not answer on this path; check its links and switches"},
	{path_down, any, "path_down", "other connections had found the path dead"},
	{path_removed, any, "path_removed", "the table of paths does not have that path"},
	{rebalanced, any, "rebalanced", "the transport belongs on another path, which works"},
	{unsafe_resend, any, "unsafe_resend",
	 "a modifying Call of NFS 3 or 4.0 is unanswered, and could run twice if it came from another "
	 "local address; mend this path, and see the manual about NFSv4.1 and 'hold'"},

	{completion_failed, SHIM_WC_RETRIES_EXHAUSTED, "retries_exhausted",
	 "retries exhausted: packet loss, an MTU mismatch or a dead peer; check the link, both "
	 "MTUs, the switch's flow control, and whether an IP or MAC address of either host has "
	 "changed"},
	{completion_failed, SHIM_WC_REMOTE_ACCESS_ERROR, "remote_access_error",
	 "remote access error: the peer's memory was not on offer; that is harmless after a "
	 "process was killed there, and otherwise check the peer's log and driver"},
	{completion_failed, SHIM_WC_NOT_READY_RETRIES_EXHAUSTED, "peer_not_ready",
	 "the peer's device kept refusing a message; check whether its MTU was lowered, and whether it "
	 "is stuck or out of memory"},
	{completion_failed, SHIM_WC_LOCAL_LENGTH_ERROR, "message_too_long",
	 "a message exceeded the agreed inline size; check the peer's inline settings"},
	{completion_failed, SHIM_WC_REMOTE_INVALID_REQUEST, "remote_invalid_request",
	 "one of the two devices refused a message: it was beyond the inline size, the MTUs "
	 "differ, or it invalidated a wrong key, as does the late Reply to a process that was "
	 "killed; check the peer's log"},
	{completion_failed, any, "work_request_failed",
	 "a work request failed in this device or the peer's, as on soft-RoCE for a message "
	 "beyond the inline size; check the peer's log, and the driver's messages on both hosts"},
	{queue_failed, SHIM_QUEUE_ACCESS_ERROR, "peer_access_error",
	 "the peer reached for memory that was not on offer; that is harmless after a process was "
	 "killed here, and otherwise check the peer's log"},
	{queue_failed, any, "fatal_event",
	 "the device stopped the queue pair, for an invalid request from the peer or an error of "
	 "its own; check both MTUs, the peer's log and the driver's messages"},
	{post_failed, any, "post_failed",
	 "the device refused a work request, as some do once the connection has broken; check the "
	 "peer's log and the driver's messages"},
	{send_queue_stuck, any, "peer_stalled",
	 "the peer took no message for 30 s, or for 5 s while others waited for its memory; check "
	 "whether it is stuck, or its link very slow"},
	{reply_timeout, any, "reply_timeout",
	 "a Reply did not come within the mount's timeo; check the server's load, storage and log"},
	{fence_timeout, any, "fence_timeout",
	 "the memory of a killed RPC could not be withdrawn within 1 s; check the link, that the "
	 "server is up, and this host's load"},
	{cancelled_call, any, "cancelled_call",
	 "a process was killed while its memory was on offer, which this device can withdraw only "
	 "by reconnecting; that is harmless"},
	{resend, any, "resend",
	 "sunrpc sent an RPC again that had not timed out, which takes a new connection; nothing "
	 "is lost, but no cause is known, so report it with the kernel log"},
	{call_dropped, any, "call_dropped",
	 "nfsd kept dropping a Call, so the client must send it again; check for a stuck export, "
	 "and that rpc.mountd answers"},
	{too_many_callbacks, any, "too_many_callbacks",
	 "more callbacks came than there was room for; check free memory, and whether the server "
	 "exceeds its credits or takes no answers"},
	{broken_invariant, any, "bug", "a bug in this module; report it with the kernel log"},

	{malformed_message, any, "malformed_message",
	 "a malformed message came from the peer; capture it and check the peer's software"},
	{chunks_unusable, any, "chunks_unusable",
	 "a Call's chunks were inconsistent or too large; check the client's software and wsize"},
	{misplaced_write, any, "misplaced_write",
	 "a Call was refused because nfsd would have stored its WRITE wrongly; the client must send "
	 "one WRITE in each COMPOUND"},
	{misplaced_read, any, "misplaced_read",
	 "a Reply was withheld because nfsd may have answered a READ with other bytes; the client "
	 "must send one READ in each COMPOUND"},
	{reply_too_large, any, "reply_too_large",
	 "a Reply did not fit the room that the client offered, as when the in-tree client reads a "
	 "large extended attribute; check the client's module"},
	{call_too_large, any, "call_too_large",
	 "a Call or its Reply needed more segments than this device or the inline size allows; "
	 "lower rsize and wsize"},
	{device_memory, any, "device_memory",
	 "an RPC was refused because its data is in a device's memory, such as a GPU's; use a buffer "
	 "in the host's memory"},
	{call_refused, any, "call_refused",
	 "the server answered a Call with RDMA_ERROR; its own log may say why"},
};

static_assert(sizeof(table) / sizeof(table[0]) <= 64, "a Record has a bit for each");

} // namespace

const Explanation &explain(Failure failure)
{
	for (const Explanation &row : table) {
		if (row.cause == failure.cause && (row.code == any || row.code == failure.code))
			return row;
	}
	check(false);
	return table[0];
}

Span<const Explanation> explanations()
{
	return table;
}

} // namespace rpcrdma
