/* SPDX-License-Identifier: GPL-2.0-only */
/* The RDMA connection manager, and the queue pairs that it steers. */
#ifndef RPCRDMA_SHIM_CM_H
#define RPCRDMA_SHIM_CM_H

#include <rpcrdma/shim/verbs.h>

struct rdma_cm_id;

/* Mirrors enum rdma_cm_event_type. */
enum shim_cm_event_type {
	SHIM_CM_ADDRESS_RESOLVED = 0,
	SHIM_CM_ADDRESS_ERROR = 1,
	SHIM_CM_ROUTE_RESOLVED = 2,
	SHIM_CM_ROUTE_ERROR = 3,
	SHIM_CM_CONNECT_REQUEST = 4,
	SHIM_CM_CONNECT_ERROR = 6,
	SHIM_CM_UNREACHABLE = 7,
	SHIM_CM_REJECTED = 8,
	SHIM_CM_ESTABLISHED = 9,
	SHIM_CM_DISCONNECTED = 10,
	SHIM_CM_DEVICE_REMOVAL = 11,
	SHIM_CM_ADDRESS_CHANGE = 14,
};

/* Mirrors enum ib_event_type. */
enum shim_queue_event_type {
	SHIM_QUEUE_CQ_ERROR = 0,
	SHIM_QUEUE_FATAL = 1,
	SHIM_QUEUE_REQUEST_ERROR = 2,
	SHIM_QUEUE_ACCESS_ERROR = 3,
	SHIM_QUEUE_FIRST_PACKET = 4,
	SHIM_QUEUE_MIGRATION_ERROR = 7,
	SHIM_QUEUE_DEVICE_FATAL = 8,
};

#define SHIM_REJECT_NO_SERVICE 8
/* IB_CM_REJ_STALE_CONN: the peer still remembers an earlier connection of this queue pair. */
#define SHIM_REJECT_STALE 10

#define SHIM_DEVICE_NAME_SIZE 64

struct shim_cm_parameters {
	const u8 *private_data; /* in an event: may be NULL, and lasts only for the call */
	u8 private_data_length;
	u8 incoming_reads;
	u8 outgoing_reads;
	u8 retries;
	u8 not_ready_retries;
	u8 not_ready_timer_code;
	u8 ack_timeout_exponent;
};

struct shim_cm_event {
	u32 type; /* a shim_cm_event_type, or one that we have no use for */
	int status;
	struct shim_cm_parameters parameters;
};

struct shim_mtus {
	u32 path;
	u32 interface;
};

struct shim_qp_shape {
	u32 send_depth;
	u32 send_sges;
	u32 receive_depth;
};

#ifdef __cplusplus
extern "C" {
#endif

/* These sleep, and none may be called from the event handler of the same id. */
int shim_cm_create(struct net *net, struct rpcrdma_connection *connection, struct rdma_cm_id **id);
int shim_cm_create_listener(struct net *net, struct rpcrdma_listener *listener,
			    struct rdma_cm_id **id);
void shim_cm_destroy(struct rdma_cm_id *id);
/* Its connection hears no more of it. */
void shim_cm_disown(struct rdma_cm_id *id);
/* For a listener, or before the route is resolved. */
void shim_cm_set_traffic_class(struct rdma_cm_id *id, u8 traffic_class);
int shim_cm_listen(struct rdma_cm_id *id, const struct shim_address *address, u32 backlog);
/* A local address of all zeroes leaves the choice to routing. */
int shim_cm_resolve_address(struct rdma_cm_id *id, const struct shim_address *local,
			    const struct shim_address *peer, u32 timeout_ms);
int shim_cm_resolve_route(struct rdma_cm_id *id, u32 timeout_ms);
int shim_cm_connect(struct rdma_cm_id *id, const struct shim_cm_parameters *parameters);
int shim_cm_accept(struct rdma_cm_id *id, const struct shim_cm_parameters *parameters);
/* Not on iWARP. Plain accepting would send with the traffic class that the client has chosen. */
int shim_cm_accept_with_class(struct rdma_cm_id *id, const struct shim_cm_parameters *parameters,
			      u8 traffic_class);
void shim_cm_disconnect(struct rdma_cm_id *id);
/* Raises the shape's scatter entries to what the device has made room for. */
int shim_cm_create_qp(struct rdma_cm_id *id, struct ib_pd *pd, struct ib_cq *sends,
		      struct ib_cq *receives, struct shim_qp_shape *shape, struct ib_qp **qp);
void shim_cm_destroy_qp(struct rdma_cm_id *id);

/* Sends the events of an id that came with a connect request to its new connection. */
void shim_cm_adopt(struct rdma_cm_id *id, struct rpcrdma_connection *connection);
/* Tells the connection manager that data has overtaken the end of its handshake. */
void shim_cm_notify_first_packet(struct rdma_cm_id *id);
struct ib_device *shim_cm_device(const struct rdma_cm_id *id);
/* NULL if the id is not bound to a device. */
const char *shim_cm_device_name(const struct rdma_cm_id *id);
void shim_cm_device_limits(const struct rdma_cm_id *id, struct shim_device_limits *limits);
/* Of RDMA packets: the connection's, and what its interface allows now. Both are 0 but on RoCE. */
struct shim_mtus shim_cm_mtus(const struct rdma_cm_id *id);
struct shim_address shim_cm_local_address(const struct rdma_cm_id *id);
struct shim_address shim_cm_peer_address(const struct rdma_cm_id *id);

/* When the module is loaded and unloaded. Both sleep. */
int rpcrdma_devices_init(void);
void rpcrdma_devices_exit(void);

/* Process context, with the id's handler mutex held. An error refuses a connect request. */
void rpcrdma_connection_event(struct rpcrdma_connection *connection,
			      const struct shim_cm_event *event);
int rpcrdma_listener_event(struct rpcrdma_listener *listener, struct rdma_cm_id *id,
			   const struct shim_cm_event *event);

/* Any context. The type is a shim_queue_event_type, or one that we have no use for. */
void rpcrdma_queue_event(struct rpcrdma_connection *connection, u32 type);

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_CM_H */
