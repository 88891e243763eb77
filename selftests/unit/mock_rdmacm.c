// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stands in for librdmacm, and carries each Send as a record of TCP. Being built from the real
 * headers, it shows whether nfsrdma has their structures right.
 */

#include <errno.h>
#include <netdb.h>
#include <rdma/rdma_cma.h>
#include <stdlib.h>
#include <unistd.h>

#define KEY 0x1234
#define LAST_FRAGMENT 0x80000000u

static struct ibv_context context;
static struct ibv_pd domain;
static struct ibv_cq sends, receives;
static struct ibv_qp pair = {
	.context = &context, .pd = &domain, .send_cq = &sends, .recv_cq = &receives
};
static struct rdma_cm_id endpoint = { .qp = &pair };
static struct ibv_mr region = { .lkey = KEY };
static struct rdma_addrinfo *route;
static struct ibv_sge posted;
static int wire, signalled, unpolled;

static void require(int condition)
{
	if (!condition)
		abort();
}

static void *memory_of(const struct ibv_sge *element)
{
	uintptr_t start = (uintptr_t)region.addr;

	require(element->lkey == KEY && element->addr >= start &&
		element->addr + element->length <= start + region.length);
	return (void *)element->addr;
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *request, struct ibv_recv_wr **bad)
{
	require(qp == &pair && request->num_sge == 1 && !request->next && !posted.length);
	posted = *request->sg_list;
	return 0;
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *request, struct ibv_send_wr **bad)
{
	uint32_t mark = htonl(LAST_FRAGMENT | request->sg_list->length);

	require(qp == &pair && request->opcode == IBV_WR_SEND && posted.length && !unpolled);
	send(wire, &mark, sizeof(mark), MSG_NOSIGNAL | MSG_MORE);
	send(wire, memory_of(request->sg_list), request->sg_list->length, MSG_NOSIGNAL);
	unpolled = signalled;
	return 0;
}

static int poll_cq(struct ibv_cq *queue, int count, struct ibv_wc *completion)
{
	uint32_t mark;

	*completion = (struct ibv_wc){ .status = IBV_WC_SUCCESS };
	if (queue == &sends)
		return unpolled ? unpolled-- : 0;
	require(queue == &receives);
	if (recv(wire, &mark, sizeof(mark), MSG_WAITALL) == sizeof(mark)) {
		mark = ntohl(mark) & ~LAST_FRAGMENT;
		require(mark <= posted.length);
		completion->byte_len = recv(wire, memory_of(&posted), mark, MSG_WAITALL);
	} else {
		completion->status = IBV_WC_WR_FLUSH_ERR;
	}
	posted.length = 0;
	return 1;
}

int rdma_getaddrinfo(const char *node, const char *service, const struct rdma_addrinfo *hints,
		     struct rdma_addrinfo **result)
{
	struct addrinfo numeric = { .ai_flags = AI_NUMERICHOST }, *found;
	struct rdma_addrinfo *info = malloc(sizeof(*info));

	require(hints->ai_qp_type == IBV_QPT_RC && hints->ai_port_space == RDMA_PS_TCP);
	require(!getaddrinfo(node, service, &numeric, &found));
	*info = *hints;
	info->ai_family = found->ai_family;
	if (hints->ai_flags & RAI_PASSIVE) {
		info->ai_src_addr = found->ai_addr;
		info->ai_src_len = found->ai_addrlen;
	} else {
		info->ai_dst_addr = found->ai_addr;
		info->ai_dst_len = found->ai_addrlen;
	}
	*result = info;
	return 0;
}

void rdma_freeaddrinfo(struct rdma_addrinfo *info)
{
	free(info);
}

int rdma_create_ep(struct rdma_cm_id **id, struct rdma_addrinfo *info, struct ibv_pd *pd,
		   struct ibv_qp_init_attr *attributes)
{
	if (!access("lib/no-provider", F_OK)) {
		errno = ENODEV;
		return -1;
	}
	require(attributes->qp_type == IBV_QPT_RC && attributes->cap.max_recv_sge == 1);
	context.ops.post_send = post_send;
	context.ops.post_recv = post_recv;
	context.ops.poll_cq = poll_cq;
	signalled = attributes->sq_sig_all;
	route = info;
	wire = socket(info->ai_family, SOCK_STREAM, 0);
	*id = &endpoint;
	return info->ai_src_len ? bind(wire, info->ai_src_addr, info->ai_src_len) : 0;
}

void rdma_destroy_ep(struct rdma_cm_id *id)
{
	require(id == &endpoint);
	close(wire);
}

#undef ibv_reg_mr
struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *address, size_t length, int rights)
{
	require(pd == &domain && rights == IBV_ACCESS_LOCAL_WRITE);
	region.addr = address;
	region.length = length;
	return &region;
}

int ibv_dereg_mr(struct ibv_mr *mr)
{
	require(mr == &region);
	return 0;
}

int rdma_connect(struct rdma_cm_id *id, struct rdma_conn_param *parameters)
{
	if (!access("lib/silent", F_OK))
		return pause();
	return connect(wire, route->ai_dst_addr, route->ai_dst_len);
}

int rdma_disconnect(struct rdma_cm_id *id)
{
	return shutdown(wire, SHUT_RDWR);
}
