#include "daemon/sources/sampler/proc.h"

#include <string.h>
#include <sys/ioctl.h>

#include "common/trace/stack.h"
#include "daemon/helper/maps.h"
#include "daemon/util/files.h"

/* PROCMAP_QUERY of Linux 6.11, which older headers lack. */
struct map_query {
	uint64_t size, flags, address;
	uint64_t start, end, map_flags, page_size, offset, inode;
	uint32_t major, minor, name_size, build_id_size;
	uint64_t name_address, build_id_address;
};

#define MAP_QUERY _IOWR('f', 17, struct map_query)

bool proc_build_id(struct worker *worker, int32_t tid, uint64_t address, uint64_t inode, char *text)
{
	CLEANUP(proc_maps_close) struct proc_maps maps = proc_maps_open(worker, tid);
	uint8_t id[MAX_BUILD_ID_BYTES] = { 0 };
	struct map_query query = { .size = sizeof(query),
				   .address = address,
				   .build_id_size = sizeof(id),
				   .build_id_address = (uintptr_t)id };

	if (!maps.file || ioctl(fileno(maps.file), MAP_QUERY, &query) < 0 || !query.build_id_size ||
	    query.inode != inode)
		return false;
	build_id_format(text, id, query.build_id_size);
	return true;
}

/* The text after `label` in a thread's status, or "". */
static const char *status_field(const char *status, const char *label)
{
	const char *line = status ? strstr(status, label) : NULL;

	return line ? line + strlen(label) : "";
}

static char *read_status(int32_t tid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	return file_read_text(AT_FDCWD, path);
}

int32_t proc_tgid(int32_t tid)
{
	CLEANUP(freep) char *status = read_status(tid);

	return (int32_t)strtol(status_field(status, "\nTgid:\t"), NULL, 10);
}

bool proc_is_running(int32_t tgid)
{
	CLEANUP(freep) char *status = read_status(tgid);

	/* A leader that exits first stays as a zombie, and counts as a thread. */
	return strtol(status_field(status, "\nThreads:\t"), NULL, 10) >
	       (*status_field(status, "\nState:\t") == 'Z');
}
