// SPDX-License-Identifier: GPL-2.0-only
/* /proc/sys/sunrpc/rdma_* and /proc/sys/sunrpc/svc_rdma/. */
#include <linux/percpu_counter.h>
#include <linux/seq_file.h>
#include <linux/sysctl.h>

#include <rpcrdma/shim/report.h>

#include "../compat/linux.h"
#include "../internal.h"

static struct percpu_counter counters[SHIM_COUNTERS];
static struct ctl_table_header *client_header, *server_header;

void shim_count(enum shim_counter counter, u32 amount)
{
	/* A huge batch: folding into the shared total takes a lock. */
	percpu_counter_add_batch(&counters[counter], amount, INT_MAX / 2);
}

/* Any write zeroes a counter. */
static int handle_counter(COMPAT_SYSCTL_ENTRY *table, int write, void *buffer, size_t *length,
			  loff_t *position)
{
	unsigned long sum = percpu_counter_sum_positive(table->data);
	struct ctl_table snapshot = { .data = &sum, .maxlen = sizeof(sum) };

	if (!write)
		return proc_doulongvec_minmax(&snapshot, 0, buffer, length, position);
	percpu_counter_set(table->data, 0);
	*position += *length;
	return 0;
}

#define SETTING(name, field) {				\
	.procname = name,				\
	.data = &rpcrdma_settings.field.value,		\
	.maxlen = sizeof(u32),				\
	.mode = 0644,					\
	.proc_handler = proc_douintvec_minmax,		\
	.extra1 = &rpcrdma_settings.field.min,		\
	.extra2 = &rpcrdma_settings.field.max,		\
}

#define COUNTER(name, counter) {			\
	.procname = name,				\
	.data = &counters[counter],			\
	.mode = 0644,					\
	.proc_handler = handle_counter,			\
}

static struct ctl_table client_table[] = {
	SETTING("rdma_slot_table_entries", client_slots),
	SETTING("rdma_max_inline_read", client_receive_size),
	SETTING("rdma_max_inline_write", client_send_size),
	SETTING("rdma_traffic_class", traffic_class),
	SETTING("rdma_inline_write_padding", write_padding),
	SETTING("rdma_memreg_strategy", registration_strategy),
	{
		.procname = "rdma_pad_optimize",
		.data = &rpcrdma_settings.pad_optimize,
		.maxlen = sizeof(int),
		.mode = 0644,
		.proc_handler = proc_dointvec,
	},
	{}
};

static struct ctl_table server_table[] = {
	SETTING("max_requests", server_credits),
	SETTING("max_req_size", server_message_size),
	SETTING("memory_budget_mib", server_budget_mib),
	SETTING("max_outbound_read_requests", outbound_reads),
	COUNTER("rdma_stat_recv", SHIM_COUNT_RECEIVES),
	COUNTER("rdma_stat_read", SHIM_COUNT_READS),
	COUNTER("rdma_stat_write", SHIM_COUNT_WRITES),
	COUNTER("rdma_stat_sq_starve", SHIM_COUNT_SEND_QUEUE_FULL),
	SETTING("rdma_stat_rq_starve", always_zero),
	SETTING("rdma_stat_rq_poll", always_zero),
	SETTING("rdma_stat_rq_prod", always_zero),
	SETTING("rdma_stat_sq_poll", always_zero),
	SETTING("rdma_stat_sq_prod", always_zero),
	{}
};

static void show_ranges(struct seq_file *file, const char *prefix, const struct ctl_table *entry)
{
	for (; entry->procname; entry++) {
		const struct shim_setting *setting = entry->data;

		if (entry->extra1 && setting->max)
			seq_printf(file, "name=%s.%s value=%u min=%u max=%u\n", prefix,
				   entry->procname, READ_ONCE(setting->value), setting->min,
				   setting->max);
	}
}

int shim_show_settings(struct seq_file *file, void *unused)
{
	show_ranges(file, "sunrpc", client_table);
	show_ranges(file, "sunrpc.svc_rdma", server_table);
	return 0;
}

int shim_sysctl_init(void)
{
	int error = 0;

	for (size_t i = 0; i < SHIM_COUNTERS && !error; i++)
		error = percpu_counter_init(&counters[i], 0, GFP_KERNEL);
	if (!error) {
		client_header = compat_register_sysctl("sunrpc", client_table);
		server_header = compat_register_sysctl("sunrpc/svc_rdma", server_table);
	}
	if (client_header && server_header)
		return 0;
	shim_sysctl_exit();
	return -ENOMEM;
}

/* Each step ignores what was never set up. */
void shim_sysctl_exit(void)
{
	unregister_sysctl_table(server_header);
	unregister_sysctl_table(client_header);
	for (size_t i = 0; i < SHIM_COUNTERS; i++)
		percpu_counter_destroy(&counters[i]);
}
