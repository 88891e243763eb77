// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: load FILE [buffered-|scattered-]read|write|create|sieve SIZE DEPTH OPERATIONS
 *
 * Sequential I/O between two marks. It is fio's loop without fio's start and its polling threads,
 * which would be counted. Buffered I/O has no depth: the kernel's readahead and writeback make it.
 *
 * A guest that has just booted hands out pages in ascending order. Touching them backwards leaves
 * none of them adjacent, as on a host that has run for long. "scattered" does that to the buffers,
 * and "create" to a new file on a tmpfs. "sieve" does it to the free pages that the kernel's own
 * allocations get next: its file, on a ramfs, keeps every other one.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "mark.h"

#define PAGE 4096

static struct {
	int file;
	bool writes;
	long size, depth, operations, blocks_in_file;
	char *buffers;
} job;

static void mark(void)
{
	asm volatile(".ascii \"" MARK "\"" ::: "memory");
}

static long offset_of(long operation)
{
	return operation % job.blocks_in_file * job.size;
}

static void submit(aio_context_t context, long operation, long slot)
{
	struct iocb request = {
		.aio_data = slot,
		.aio_lio_opcode = job.writes ? IOCB_CMD_PWRITE : IOCB_CMD_PREAD,
		.aio_fildes = job.file,
		.aio_buf = (long)job.buffers + slot * job.size,
		.aio_nbytes = job.size,
		.aio_offset = offset_of(operation),
	};
	struct iocb *list = &request;

	if (syscall(SYS_io_submit, context, 1, &list) != 1)
		err(1, "io_submit");
}

/* Returns the slot that has come free. */
static long reap(aio_context_t context)
{
	struct io_event event;

	if (syscall(SYS_io_getevents, context, 1, 1, &event, NULL) != 1 || event.res != job.size)
		errx(1, "an operation failed");
	return event.data;
}

static void run_direct(void)
{
	aio_context_t context = 0;

	if (syscall(SYS_io_setup, job.depth, &context))
		err(1, "io_setup");
	mark();
	for (long operation = 0; operation < job.operations + job.depth; operation++) {
		const long slot = operation < job.depth ? operation : reap(context);

		if (operation < job.operations)
			submit(context, operation, slot);
	}
	mark();
}

static void run_buffered(void)
{
	if (job.operations > job.blocks_in_file)
		errx(1, "the page cache would serve the second pass over the file");
	posix_fadvise(job.file, 0, 0, POSIX_FADV_DONTNEED);
	mark();
	for (long operation = 0; operation < job.operations; operation++) {
		const long offset = offset_of(operation);

		if ((job.writes ? pwrite(job.file, job.buffers, job.size, offset) :
				  pread(job.file, job.buffers, job.size, offset)) != job.size)
			errx(1, "an operation failed");
	}
	if (job.writes && fsync(job.file))
		err(1, "fsync");
	mark();
}

static void scatter_buffers(void)
{
	if (madvise(job.buffers, job.depth * job.size, MADV_NOHUGEPAGE))
		err(1, "madvise");
	for (long offset = job.depth * job.size - PAGE; offset >= 0; offset -= PAGE)
		job.buffers[offset] = 1;
}

static void create_scattered(const char *path)
{
	static const char page[PAGE];
	const int file = creat(path, 0644);

	for (long offset = job.operations * job.size - PAGE; offset >= 0; offset -= PAGE) {
		if (pwrite(file, page, PAGE, offset) != PAGE)
			err(1, "%s", path);
	}
}

static void create_sieve(const char *path)
{
	static const char page[PAGE];
	const int holes = creat(path, 0644);
	const int kept = unlink(path) ? -1 : creat(path, 0644);

	for (long offset = 0; offset < job.operations * job.size; offset += PAGE) {
		if (write(holes, page, PAGE) != PAGE || write(kept, page, PAGE) != PAGE)
			err(1, "%s", path);
	}
}

int main(int argc, char **argv)
{
	bool buffered;

	if (argc != 6)
		errx(2, "usage: load FILE ACTION SIZE DEPTH OPERATIONS");
	buffered = strstr(argv[2], "buffered");
	job.writes = strstr(argv[2], "write");
	job.size = atol(argv[3]);
	job.depth = atol(argv[4]);
	job.operations = atol(argv[5]);
	if (!strcmp(argv[2], "create")) {
		create_scattered(argv[1]);
		return 0;
	}
	if (!strcmp(argv[2], "sieve")) {
		create_sieve(argv[1]);
		return 0;
	}
	job.file = open(argv[1], O_RDWR | (buffered ? 0 : O_DIRECT));
	job.buffers = aligned_alloc(PAGE, job.depth * job.size);
	if (job.file < 0 || !job.buffers)
		err(1, "%s", argv[1]);
	job.blocks_in_file = lseek(job.file, 0, SEEK_END) / job.size;
	if (strstr(argv[2], "scattered"))
		scatter_buffers();
	memset(job.buffers, 1, job.depth * job.size);
	if (buffered)
		run_buffered();
	else
		run_direct();
	return 0;
}
