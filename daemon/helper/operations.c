#include "daemon/helper/operations.h"

#include <errno.h>
#include <fcntl.h>

#include "daemon/helper/probing.h"
#include "daemon/helper/unwinder.h"

/* The kernel checks our right to it here, and not when the daemon reads. */
static int open_maps(const struct parcel *request, struct parcel *answer)
{
	const int32_t *tid = request->data;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", *tid);
	answer->fd = open(path, O_RDONLY | O_CLOEXEC);
	return answer->fd < 0 ? -errno : 0;
}

const struct operation operations[OPERATION_COUNT] = {
	[OPERATION_OPEN_MAPS] = { ROLE_HELPER, sizeof(int32_t), 0, 1, open_maps },
	[OPERATION_FIND_CALLS] = { ROLE_HELPER, sizeof(struct file_place),
				   sizeof(struct found_calls), 2, probing_find_calls },
	[OPERATION_DEFINE_PROBE] = { ROLE_HELPER, sizeof(struct probe_order), 0, 2,
				     probing_define },
	[OPERATION_UNWIND] = { ROLE_HELPER, 0, 0, 5, unwind_batch },
	[OPERATION_OPEN_LIBRARY] = { ROLE_OPENER, PATH_MAX, 0, 2, program_open_for_helper },
	[OPERATION_HOLD_FILE] = { ROLE_OPENER, 0, 0, 2, probing_hold_file },
	[OPERATION_WRITE_PROBE] = { ROLE_OPENER, sizeof(struct probe_order), 0, 2,
				    probing_write_probe },
};
