/* SPDX-License-Identifier: GPL-2.0-only */
/* What the module tells the admin, and what the admin tells it. */
#ifndef RPCRDMA_SHIM_REPORT_H
#define RPCRDMA_SHIM_REPORT_H

#include <rpcrdma/shim/types.h>

struct seq_file;

#define SHIM_ADDRESS_TEXT_SIZE 64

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
	struct shim_setting server_budget_mib;
	struct shim_setting traffic_class;
	/* Accepted for the sake of existing configurations, and without effect. */
	struct shim_setting write_padding;
	struct shim_setting registration_strategy;
	struct shim_setting outbound_reads;
	struct shim_setting always_zero;
	int pad_optimize;
};

/* A search tree, and a member of it. Both start as zeroes. */
struct shim_index {
	void *root;
};

struct shim_index_entry {
	unsigned long links[3];
	u32 key;
};

#ifdef __cplusplus
extern "C" {
#endif

extern struct shim_settings rpcrdma_settings;

void shim_count(enum shim_counter counter, u32 amount);

/* Returns false if it left the line out, as it does only in a storm from many peers at once. */
bool shim_log(const char *line);
/* A kernel warning with a stack trace. */
void shim_report_bug(const char *file, u32 line);

/* Returns false for an address of all zeroes. */
bool shim_address_text(const struct shim_address *address, char *text);
void shim_address_host_text(const struct shim_address *address, char *text);
bool shim_address_same_host(const struct shim_address *a, const struct shim_address *b);
u16 shim_address_port(const struct shim_address *address);
void shim_address_set_port(struct shim_address *address, u16 port);

void shim_index_add(struct shim_index *index, struct shim_index_entry *entry);
void shim_index_remove(struct shim_index *index, struct shim_index_entry *entry);
/* The entry with the lowest key from this one on, or NULL. */
struct shim_index_entry *shim_index_find(const struct shim_index *index, u32 key);

/* The one mutex of all journals. Locking sleeps. */
void shim_journals_lock(void);
void shim_journals_unlock(void);
/* Keeps the network namespace, and so its journal, until the put. */
struct rpcrdma_journal *shim_journal_get(struct net *net);
void shim_journal_put(struct net *net);
void shim_file_write_line(struct seq_file *file, const char *line);

/* All sleep. A journal lives as long as its network namespace; NULL is a lack of memory. */
struct rpcrdma_journal *rpcrdma_journal_create(void);
void rpcrdma_journal_destroy(struct rpcrdma_journal *journal);
/* Returns the lowest id of a record from this one on, or 0. It may be gone before it is shown. */
u32 rpcrdma_find_record(struct rpcrdma_journal *journal, u32 id);
void rpcrdma_show_record(struct rpcrdma_journal *journal, struct seq_file *file, u32 id);
int rpcrdma_close_connection(struct rpcrdma_journal *journal, u32 id);
/* The peers are found and shown in the same way, with the counts that were last collected. */
void rpcrdma_collect_tallies(struct rpcrdma_journal *journal);
u32 rpcrdma_find_peer(struct rpcrdma_journal *journal, u32 number);
void rpcrdma_show_peer(struct rpcrdma_journal *journal, struct seq_file *file, u32 number);
void rpcrdma_show_events(struct rpcrdma_journal *journal, struct seq_file *file, bool with_keys);
void rpcrdma_show_causes(struct seq_file *file);
int rpcrdma_show_budget(struct seq_file *file);

#ifdef __cplusplus
}
#endif

#endif /* RPCRDMA_SHIM_REPORT_H */
