#include "daemon/helper/maps.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysmacros.h>

struct proc_maps proc_maps_open(struct worker *worker, int32_t tid)
{
	struct proc_maps maps = { 0 };
	struct parcel answer = { 0 };
	struct error err;

	if (worker_ask(worker, OPERATION_OPEN_MAPS, &(struct parcel){ &tid, sizeof(tid), -1 },
		       &answer, &err) < 0) {
		maps.error = err.code;
	} else if (!(maps.file = fdopen(answer.fd, "r"))) {
		maps.error = errno;
		closep(&answer.fd);
	}
	return maps;
}

bool proc_maps_next(struct proc_maps *maps, struct maps_entry *entry)
{
	while (maps->file && getline(&maps->line, &maps->capacity, maps->file) > 0) {
		unsigned int major, minor;
		int path_at = 0;

		if (sscanf(maps->line,
			   "%" SCNx64 "-%" SCNx64 " %*c%*cx%*c %" SCNx64 " %x:%x %" SCNu64 " %n",
			   &entry->start, &entry->end, &entry->offset, &major, &minor,
			   &entry->inode, &path_at) != 6)
			continue;
		entry->device = makedev(major, minor);
		entry->path = maps->line + path_at;
		entry->path[strcspn(entry->path, "\n")] = '\0';
		return true;
	}
	return false;
}

void proc_maps_close(struct proc_maps *maps)
{
	fclosep(&maps->file);
	free(maps->line);
}
