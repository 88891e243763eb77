/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module tells the admin, and what the admin tells it. */
#ifndef RPCRDMA_SHIM_REPORT_H
#define RPCRDMA_SHIM_REPORT_H

#include <rpcrdma/shim/types.h>

enum shim_counter {
	SHIM_COUNT_RECEIVES,
	SHIM_COUNT_READS,
	SHIM_COUNT_WRITES,
	SHIM_COUNT_SEND_QUEUE_FULL,
	SHIM_COUNTERS,
};

struct shim_setting {
	u32 value;
	u32 min;
	u32 max;
};

/* The sysctls. Their values change at any time: read each once, with shim_atomic_read(). */
struct shim_settings {
	struct shim_setting client_slots;
	struct shim_setting client_receive_size;
	struct shim_setting client_send_size;
	struct shim_setting server_credits;
	struct shim_setting server_message_size;
	struct shim_setting traffic_class;
	/* Accepted for the sake of existing configurations, and without effect. */
	struct shim_setting write_padding;
	struct shim_setting registration_strategy;
	struct shim_setting outbound_reads;
	struct shim_setting always_zero;
	int pad_optimize;
};

#ifdef __cplusplus
extern "C" {
#endif

extern struct shim_settings rpcrdma_settings;

void shim_count(enum shim_counter counter, u32 amount);

/* Rate-limited. The detail is a word from the RDMA core, or NULL to print the code. */
void shim_log_peer(const struct shim_address *peer, const char *event, const char *cause,
		   const char *detail, int code);
/* A kernel warning with a stack trace. */
void shim_report_bug(const char *file, u32 line);

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_REPORT_H */
