// SPDX-License-Identifier: GPL-2.0-only
/*
 * For the benchmark: notes where its CPU is at a fixed interval, from the moment that it is
 * loaded. /proc/rpcrdma_sampler has a line for each sample: the task, a tab, the function.
 */
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/vmalloc.h>

/* A prime, so that it keeps step with no workload. */
#define INTERVAL_NS 49999
#define MAX_SAMPLES 200000

static struct sample {
	unsigned long address;
	char task[TASK_COMM_LEN];
} *samples;
static unsigned int taken;
static struct perf_event *clock;

static void take_sample(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *registers)
{
	if (taken == MAX_SAMPLES)
		return;
	samples[taken].address = user_mode(registers) ? 0 : instruction_pointer(registers);
	memcpy(samples[taken++].task, current->comm, TASK_COMM_LEN);
}

static int show(struct seq_file *file, void *unused)
{
	perf_event_disable(clock);
	for (unsigned int i = 0; i < taken; i++)
		seq_printf(file, "%s\t%ps\n", samples[i].task, (void *)samples[i].address);
	return 0;
}

static int open(struct inode *inode, struct file *file)
{
	return single_open_size(file, show, NULL, taken * 128UL + PAGE_SIZE);
}

static const struct proc_ops operations = {
	.proc_open = open,
	.proc_read = seq_read,
	.proc_release = single_release,
};

static void sampler_exit(void)
{
	remove_proc_entry(KBUILD_MODNAME, NULL);
	if (!IS_ERR_OR_NULL(clock))
		perf_event_release_kernel(clock);
	vfree(samples);
}

static int __init sampler_init(void)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.size = sizeof(attributes),
		.sample_period = INTERVAL_NS,
	};

	if (!proc_create(KBUILD_MODNAME, 0400, NULL, &operations))
		return -ENOMEM;
	samples = vzalloc(array_size(MAX_SAMPLES, sizeof(*samples)));
	if (samples)
		clock = perf_event_create_kernel_counter(&attributes, 0, NULL, take_sample, NULL);
	if (!IS_ERR_OR_NULL(clock))
		return 0;
	sampler_exit();
	return -ENOMEM;
}

module_init(sampler_init);
module_exit(sampler_exit);

MODULE_DESCRIPTION("Samples where one CPU spends its time");
MODULE_LICENSE("GPL");
