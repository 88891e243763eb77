// SPDX-License-Identifier: GPL-2.0-only
/* /proc/net/rpcrdma/, and what is behind it in each network namespace. */
#include <linux/capability.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/seq_file_net.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>
#include <rpcrdma/shim/paths.h>
#include <rpcrdma/shim/report.h>

#include "../compat/linux.h"
#include "../internal.h"

struct per_namespace {
	struct rpcrdma_journal *journal;
	struct rpcrdma_paths *paths;
};

static DEFINE_MUTEX(journals_mutex);
static unsigned int namespace_id;

static struct per_namespace *ours_in(struct net *net)
{
	return net_generic(net, namespace_id);
}

struct rpcrdma_paths *shim_paths_of(struct net *net)
{
	return ours_in(net)->paths;
}

void shim_pin_namespace(struct net *net)
{
	__module_get(THIS_MODULE);
	get_net(net);
}

void shim_unpin_namespace(struct net *net)
{
	put_net(net);
	module_put(THIS_MODULE);
}

void shim_journals_lock(void)
{
	mutex_lock(&journals_mutex);
}

void shim_journals_unlock(void)
{
	mutex_unlock(&journals_mutex);
}

struct rpcrdma_journal *shim_journal_get(struct net *net)
{
	return ours_in(get_net(net))->journal;
}

void shim_journal_put(struct net *net)
{
	put_net(net);
}

void shim_file_write_line(struct seq_file *file, const char *line)
{
	seq_printf(file, "%s\n", line);
}

static struct rpcrdma_journal *journal_of(struct seq_file *file)
{
	return ours_in(seq_file_net(file))->journal;
}

/* The position is a line's own number, so nothing is held from one line to the next. */
static void *seek(struct seq_file *file, loff_t *position,
		  u32 (*find)(struct rpcrdma_journal *, u32))
{
	const u32 found = *position > U32_MAX ? 0 : find(journal_of(file), *position);

	if (!found)
		return NULL;
	*position = found;
	return position;
}

static void stop(struct seq_file *file, void *position)
{
}

static void *start_connections(struct seq_file *file, loff_t *position)
{
	return seek(file, position, rpcrdma_find_record);
}

static void *next_connection(struct seq_file *file, void *shown, loff_t *position)
{
	++*position;
	return start_connections(file, position);
}

static int show_connection(struct seq_file *file, void *position)
{
	rpcrdma_show_record(journal_of(file), file, *(loff_t *)position);
	return 0;
}

static const struct seq_operations connections_ops = {
	.start = start_connections,
	.next = next_connection,
	.stop = stop,
	.show = show_connection,
};

static void *start_peers(struct seq_file *file, loff_t *position)
{
	if (!*position)
		rpcrdma_collect_tallies(journal_of(file));
	return seek(file, position, rpcrdma_find_peer);
}

static void *next_peer(struct seq_file *file, void *shown, loff_t *position)
{
	++*position;
	return start_peers(file, position);
}

static int show_peer(struct seq_file *file, void *position)
{
	rpcrdma_show_peer(journal_of(file), file, *(loff_t *)position);
	return 0;
}

static const struct seq_operations peers_ops = {
	.start = start_peers,
	.next = next_peer,
	.stop = stop,
	.show = show_peer,
};

static int show_budget(struct seq_file *file, void *unused)
{
	return rpcrdma_show_budget(file);
}

static int show_events(struct seq_file *file, void *unused)
{
	rpcrdma_show_events(ours_in(seq_file_single_net(file))->journal, file,
			    file_ns_capable(file->file, &init_user_ns, CAP_SYS_ADMIN));
	return 0;
}

static int show_causes(struct seq_file *file, void *unused)
{
	rpcrdma_show_causes(file);
	return 0;
}

static int show_paths(struct seq_file *file, void *unused)
{
	return rpcrdma_show_paths(file->private, file);
}

static int open_paths(struct inode *inode, struct file *file)
{
	return single_open(file, show_paths, compat_proc_data(inode));
}

/* The helper for files of a namespace takes less than a page. */
static ssize_t write_paths(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	struct net *net = compat_proc_data(file_inode(file));
	char *text;
	int error;

	if (!file_ns_capable(file, net->user_ns, CAP_NET_ADMIN))
		return -EPERM;
	if (size > SHIM_PATHS_MAX_BYTES)
		return -E2BIG;
	text = vmemdup_user(from, size);
	if (IS_ERR(text))
		return PTR_ERR(text);
	error = rpcrdma_paths_replace(net, text, size);
	kvfree(text);
	return error ?: (ssize_t)size;
}

static const struct proc_ops paths_ops = {
	.proc_open = open_paths,
	.proc_read = seq_read,
	.proc_write = write_paths,
	.proc_lseek = seq_lseek,
	.proc_release = single_release,
};

static ssize_t write_close(struct file *file, const char __user *from, size_t size, loff_t *at)
{
	struct net *net = compat_proc_data(file_inode(file));
	u32 id;

	if (!file_ns_capable(file, net->user_ns, CAP_NET_ADMIN))
		return -EPERM;
	if (size > sizeof("4294967295"))
		return -EINVAL;
	return kstrtou32_from_user(from, size, 10, &id) ?:
	       rpcrdma_close_connection(ours_in(net)->journal, id) ?: (ssize_t)size;
}

/* So that reading all the files meets no error. */
static ssize_t read_nothing(struct file *file, char __user *to, size_t size, loff_t *at)
{
	return 0;
}

static const struct proc_ops close_ops = {
	.proc_read = read_nothing,
	.proc_write = write_close,
	.proc_lseek = noop_llseek,
};

static bool create_for_admin(struct net *net, struct proc_dir_entry *directory, const char *name,
			     const struct proc_ops *ops)
{
	struct proc_dir_entry *entry = proc_create_data(name, 0644, directory, ops, net);
	const kuid_t user = make_kuid(net->user_ns, 0);
	const kgid_t group = make_kgid(net->user_ns, 0);

	if (entry && uid_valid(user) && gid_valid(group))
		proc_set_user(entry, user, group);
	return entry;
}

static void free_namespace(struct per_namespace *ours)
{
	if (ours->paths)
		rpcrdma_paths_destroy(ours->paths);
	if (ours->journal)
		rpcrdma_journal_destroy(ours->journal);
}

/* Removing the files waits for their users. */
static void __net_exit leave_namespace(struct net *net)
{
	remove_proc_subtree("rpcrdma", net->proc_net);
	free_namespace(ours_in(net));
}

static int __net_init enter_namespace(struct net *net)
{
	struct per_namespace *ours = ours_in(net);
	struct proc_dir_entry *directory = NULL;

	ours->journal = rpcrdma_journal_create();
	ours->paths = rpcrdma_paths_create();
	if (ours->journal && ours->paths)
		directory = proc_net_mkdir(net, "rpcrdma", net->proc_net);
	if (directory &&
	    proc_create_net("connections", 0444, directory, &connections_ops,
			    sizeof(struct seq_net_private)) &&
	    proc_create_net("peers", 0444, directory, &peers_ops, sizeof(struct seq_net_private)) &&
	    proc_create_net_single("settings", 0444, directory, shim_show_settings, NULL) &&
	    proc_create_net_single("budget", 0444, directory, show_budget, NULL) &&
	    proc_create_net_single("events", 0444, directory, show_events, NULL) &&
	    proc_create_net_single("causes", 0444, directory, show_causes, NULL) &&
	    create_for_admin(net, directory, "paths", &paths_ops) &&
	    create_for_admin(net, directory, "close", &close_ops))
		return 0;

	proc_remove(directory);
	free_namespace(ours);
	return -ENOMEM;
}

static struct pernet_operations namespace_ops = {
	.init = enter_namespace,
	.exit = leave_namespace,
	.id = &namespace_id,
	.size = sizeof(struct per_namespace),
};

int shim_proc_init(void)
{
	return register_pernet_subsys(&namespace_ops);
}

void shim_proc_exit(void)
{
	unregister_pernet_subsys(&namespace_ops);
}
