// SPDX-License-Identifier: GPL-2.0-only
#include <rdma/ib_cm.h>
#include <rdma/rdma_cm.h>

#include <rpcrdma/shim/cm.h>

#include "../compat/rdma.h"
#include "../internal.h"

ASSERT_SAME_VALUE(SHIM_CM_ADDRESS_RESOLVED, RDMA_CM_EVENT_ADDR_RESOLVED);
ASSERT_SAME_VALUE(SHIM_CM_ADDRESS_ERROR, RDMA_CM_EVENT_ADDR_ERROR);
ASSERT_SAME_VALUE(SHIM_CM_ROUTE_RESOLVED, RDMA_CM_EVENT_ROUTE_RESOLVED);
ASSERT_SAME_VALUE(SHIM_CM_ROUTE_ERROR, RDMA_CM_EVENT_ROUTE_ERROR);
ASSERT_SAME_VALUE(SHIM_CM_CONNECT_REQUEST, RDMA_CM_EVENT_CONNECT_REQUEST);
ASSERT_SAME_VALUE(SHIM_CM_CONNECT_ERROR, RDMA_CM_EVENT_CONNECT_ERROR);
ASSERT_SAME_VALUE(SHIM_CM_UNREACHABLE, RDMA_CM_EVENT_UNREACHABLE);
ASSERT_SAME_VALUE(SHIM_CM_REJECTED, RDMA_CM_EVENT_REJECTED);
ASSERT_SAME_VALUE(SHIM_CM_ESTABLISHED, RDMA_CM_EVENT_ESTABLISHED);
ASSERT_SAME_VALUE(SHIM_CM_DISCONNECTED, RDMA_CM_EVENT_DISCONNECTED);
ASSERT_SAME_VALUE(SHIM_CM_DEVICE_REMOVAL, RDMA_CM_EVENT_DEVICE_REMOVAL);
ASSERT_SAME_VALUE(SHIM_CM_ADDRESS_CHANGE, RDMA_CM_EVENT_ADDR_CHANGE);
ASSERT_SAME_VALUE(SHIM_QUEUE_CQ_ERROR, IB_EVENT_CQ_ERR);
ASSERT_SAME_VALUE(SHIM_QUEUE_FATAL, IB_EVENT_QP_FATAL);
ASSERT_SAME_VALUE(SHIM_QUEUE_REQUEST_ERROR, IB_EVENT_QP_REQ_ERR);
ASSERT_SAME_VALUE(SHIM_QUEUE_ACCESS_ERROR, IB_EVENT_QP_ACCESS_ERR);
ASSERT_SAME_VALUE(SHIM_QUEUE_FIRST_PACKET, IB_EVENT_COMM_EST);
ASSERT_SAME_VALUE(SHIM_QUEUE_MIGRATION_ERROR, IB_EVENT_PATH_MIG_ERR);
ASSERT_SAME_VALUE(SHIM_QUEUE_DEVICE_FATAL, IB_EVENT_DEVICE_FATAL);
ASSERT_SAME_VALUE(SHIM_REJECT_NO_SERVICE, IB_CM_REJ_INVALID_SERVICE_ID);
ASSERT_SAME_VALUE(SHIM_REJECT_STALE, IB_CM_REJ_STALE_CONN);
ASSERT_SAME_VALUE(SHIM_DEVICE_NAME_SIZE, IB_DEVICE_NAME_MAX);

static struct shim_cm_event describe_event(const struct rdma_cm_event *event)
{
	return (struct shim_cm_event) {
		.type = event->event,
		.status = event->status,
		.parameters = {
			.private_data = event->param.conn.private_data,
			.private_data_length = event->param.conn.private_data_len,
			.incoming_reads = event->param.conn.responder_resources,
			.outgoing_reads = event->param.conn.initiator_depth,
		},
	};
}

static struct rdma_conn_param kernel_parameters(const struct shim_cm_parameters *parameters)
{
	return (struct rdma_conn_param) {
		.private_data = parameters->private_data,
		.private_data_len = parameters->private_data_length,
		.responder_resources = parameters->incoming_reads,
		.initiator_depth = parameters->outgoing_reads,
		.retry_count = parameters->retries,
		.rnr_retry_count = parameters->not_ready_retries,
	};
}

static int forward_connection_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct shim_cm_event description = describe_event(event);

	rpcrdma_connection_event(id->context, &description);
	return 0;
}

static int forward_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	const struct shim_cm_event description = describe_event(event);

	return rpcrdma_listener_event(id->context, id, &description);
}

static int create_id(struct net *net, rdma_cm_event_handler handler, void *context,
		     struct rdma_cm_id **id)
{
	struct rdma_cm_id *created = rdma_create_id(net, handler, context, RDMA_PS_TCP, IB_QPT_RC);

	if (IS_ERR(created))
		return PTR_ERR(created);
	*id = created;
	return 0;
}

int shim_cm_create(struct net *net, struct rpcrdma_connection *connection, struct rdma_cm_id **id)
{
	return create_id(net, forward_connection_event, connection, id);
}

int shim_cm_create_listener(struct net *net, struct rpcrdma_listener *listener,
			    struct rdma_cm_id **id)
{
	return create_id(net, forward_listener_event, listener, id);
}

void shim_cm_destroy(struct rdma_cm_id *id)
{
	rdma_destroy_id(id);
}

static int ignore_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

void shim_cm_disown(struct rdma_cm_id *id)
{
	rdma_lock_handler(id);
	id->event_handler = ignore_event;
	rdma_unlock_handler(id);
}

void shim_cm_set_traffic_class(struct rdma_cm_id *id, u8 traffic_class)
{
	rdma_set_service_type(id, traffic_class);
}

/* nfsd binds one listener for each address family to the same port. */
int shim_cm_listen(struct rdma_cm_id *id, const struct shim_address *address, u32 backlog)
{
	return rdma_set_afonly(id, 1) ?:
	       rdma_bind_addr(id, (struct sockaddr *)address) ?:
	       rdma_listen(id, backlog);
}

int shim_cm_resolve_address(struct rdma_cm_id *id, const struct shim_address *local,
			    const struct shim_address *peer, u32 timeout_ms)
{
	return rdma_resolve_addr(id, (struct sockaddr *)local, (const struct sockaddr *)peer,
				 timeout_ms);
}

int shim_cm_resolve_route(struct rdma_cm_id *id, u32 timeout_ms)
{
	return rdma_resolve_route(id, timeout_ms);
}

static int set_timers(struct rdma_cm_id *id, const struct shim_cm_parameters *parameters)
{
	return rdma_set_ack_timeout(id, parameters->ack_timeout_exponent) ?:
	       compat_set_rnr_timer(id, parameters->not_ready_timer_code);
}

int shim_cm_connect(struct rdma_cm_id *id, const struct shim_cm_parameters *parameters)
{
	struct rdma_conn_param converted = kernel_parameters(parameters);

	return set_timers(id, parameters) ?: rdma_connect(id, &converted);
}

int shim_cm_accept(struct rdma_cm_id *id, const struct shim_cm_parameters *parameters)
{
	struct rdma_conn_param converted = kernel_parameters(parameters);
	int error;

	rdma_lock_handler(id);
	error = set_timers(id, parameters) ?: rdma_accept(id, &converted);
	rdma_unlock_handler(id);
	return error;
}

static int advance_qp(struct rdma_cm_id *id, enum ib_qp_state state,
		      const struct rdma_conn_param *parameters, u8 traffic_class)
{
	struct ib_qp_attr attributes = { .qp_state = state };
	int mask, error;

	error = rdma_init_qp_attr(id, &attributes, &mask);
	if (error)
		return error;
	/* The mask selects those that belong to this step. */
	attributes.ah_attr.grh.traffic_class = traffic_class;
	attributes.max_dest_rd_atomic = parameters->responder_resources;
	attributes.max_rd_atomic = parameters->initiator_depth;
	return ib_modify_qp(id->qp, &attributes, mask);
}

/* rdma_accept() leaves the states of a queue pair to us if the id does not point to it. */
int shim_cm_accept_with_class(struct rdma_cm_id *id, const struct shim_cm_parameters *parameters,
			      u8 traffic_class)
{
	struct rdma_conn_param converted = kernel_parameters(parameters);
	struct ib_qp *qp = id->qp;
	int error;

	converted.qp_num = qp->qp_num;
	rdma_lock_handler(id);
	error = set_timers(id, parameters) ?:
		advance_qp(id, IB_QPS_INIT, &converted, traffic_class) ?:
		advance_qp(id, IB_QPS_RTR, &converted, traffic_class) ?:
		advance_qp(id, IB_QPS_RTS, &converted, traffic_class);
	id->qp = NULL;
	error = error ?: rdma_accept(id, &converted);
	id->qp = qp;
	rdma_unlock_handler(id);
	return error;
}

void shim_cm_disconnect(struct rdma_cm_id *id)
{
	rdma_disconnect(id);
}

int shim_cm_create_qp(struct rdma_cm_id *id, struct ib_pd *pd, struct ib_cq *sends,
		      struct ib_cq *receives, struct shim_qp_shape *shape, struct ib_qp **qp)
{
	struct ib_qp_init_attr attributes = {
		.event_handler = shim_forward_queue_event,
		.qp_context = id->context,
		.send_cq = sends,
		.recv_cq = receives,
		.cap = {
			.max_send_wr = shape->send_depth,
			.max_send_sge = shape->send_sges,
			.max_recv_wr = shape->receive_depth,
			.max_recv_sge = 1,
		},
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
	};
	int error = rdma_create_qp(id, pd, &attributes);

	shape->send_sges = attributes.cap.max_send_sge;
	*qp = id->qp;
	return error;
}

void shim_cm_destroy_qp(struct rdma_cm_id *id)
{
	rdma_destroy_qp(id);
}

void shim_cm_adopt(struct rdma_cm_id *id, struct rpcrdma_connection *connection)
{
	id->context = connection;
	id->event_handler = forward_connection_event;
}

void shim_cm_notify_first_packet(struct rdma_cm_id *id)
{
	rdma_notify(id, IB_EVENT_COMM_EST);
}

struct ib_device *shim_cm_device(const struct rdma_cm_id *id)
{
	return id->device;
}

const char *shim_cm_device_name(const struct rdma_cm_id *id)
{
	return id->device ? id->device->name : NULL;
}

static u32 limit_or_zero(size_t bytes)
{
	return bytes < U32_MAX ? bytes : 0;
}

void shim_cm_device_limits(const struct rdma_cm_id *id, struct shim_device_limits *limits)
{
	const struct ib_device_attr *attributes = &id->device->attrs;

	*limits = (struct shim_device_limits) {
		.max_queue_depth = attributes->max_qp_wr,
		.max_completions = attributes->max_cqe,
		.max_send_sges = attributes->max_send_sge,
		.max_read_sges = attributes->max_sge_rd,
		.max_region_pages = attributes->max_fast_reg_page_list_len,
		.max_incoming_reads = attributes->max_qp_rd_atom,
		.max_outgoing_reads = attributes->max_qp_init_rd_atom,
		.completion_vectors = id->device->num_comp_vectors,
		.fast_registration = attributes->device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS,
		.regions_with_gaps = compat_has_regions_with_gaps(attributes),
		.iwarp = rdma_protocol_iwarp(id->device, id->port_num),
		.region_page_sizes = attributes->page_size_cap,
		.driver = id->device->ops.driver_id,
	};
	if (ib_uses_virt_dma(id->device))
		return;
	limits->max_segment = limit_or_zero(dma_get_max_seg_size(id->device->dma_device));
	limits->max_mapping = limit_or_zero(compat_max_mapping_size(id->device->dma_device));
	limits->best_mapping = limit_or_zero(compat_best_mapping_size(id->device->dma_device));
}

/* ib_query_port() may take the RTNL lock, which a teardown must not wait for. */
struct shim_mtus shim_cm_mtus(const struct rdma_cm_id *id)
{
	const struct rdma_dev_addr *link = &id->route.addr.dev_addr;
	struct shim_mtus mtus = {};
	struct net_device *interface;

	if (!rdma_protocol_roce(id->device, id->port_num) || !id->route.path_rec)
		return mtus;
	rcu_read_lock();
	interface = dev_get_by_index_rcu(link->net, link->bound_dev_if);
	if (interface) {
		mtus.path = ib_mtu_enum_to_int(id->route.path_rec->mtu);
		mtus.interface = max(ib_mtu_enum_to_int(iboe_get_mtu(READ_ONCE(interface->mtu))), 0);
	}
	rcu_read_unlock();
	return mtus;
}

struct shim_address shim_cm_local_address(const struct rdma_cm_id *id)
{
	return *(const struct shim_address *)&id->route.addr.src_addr;
}

struct shim_address shim_cm_peer_address(const struct rdma_cm_id *id)
{
	return *(const struct shim_address *)&id->route.addr.dst_addr;
}
