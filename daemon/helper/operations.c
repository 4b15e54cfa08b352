#include "daemon/helper/operations.h"

#include <errno.h>
#include <fcntl.h>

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
	[OPERATION_OPEN_MAPS] = { .request_size = sizeof(int32_t), .limit_s = 1, .run = open_maps },
};
