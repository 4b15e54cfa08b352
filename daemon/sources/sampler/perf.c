#include "daemon/sources/sampler/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "daemon/util/files.h"

#define ENABLER "share/ringtap/enable-sampling"
#define UPSTART_ADMIN "CAPABILITIES=0x4400280002"

enum {
	/* Debian's and Android's kernels add this level, at which CAP_PERFMON is not enough. */
	PARANOID_ADMIN_ONLY = 3
};

int perf_open(const struct perf_event_attr *attr, int32_t tid, uint32_t cpu)
{
	struct perf_event_attr sized = *attr;

	sized.size = sizeof(sized);
	return (int)syscall(SYS_perf_event_open, &sized, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

bool perf_is_unsupported(int code)
{
	return code == ENOENT || code == EOPNOTSUPP || code == EINVAL || code == ENODEV ||
	       code == ENXIO;
}

static void advise_admin(char *advice, size_t size)
{
	const char *prefix = access("/usr/local/" ENABLER, F_OK) == 0 ? "/usr/local/" : "/usr/";

	if (getenv("UPSTART_JOB"))
		snprintf(advice, size, "run `stop ringtapd; start ringtapd " UPSTART_ADMIN "`");
	else if (getenv("INVOCATION_ID"))
		snprintf(advice, size, "run `%s" ENABLER "` as root", prefix);
	else
		snprintf(advice, size, "run ringtapd as root");
}

static int explain_denial(const char *action, struct error *err)
{
	char text[16] = "", advice[200];
	long level;

	advise_admin(advice, sizeof(advice));
	file_read_short(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", text, sizeof(text));
	level = strtol(text, NULL, 10);
	if (level < PARANOID_ADMIN_ONLY)
		return error_set(err, EACCES,
				 "%s is denied: ringtapd needs CAP_PERFMON, or before Linux 5.8 "
				 "CAP_SYS_ADMIN; for that, %s",
				 action, advice);
	return error_set(err, EACCES,
			 "%s is denied: kernel.perf_event_paranoid is %ld, which demands "
			 "CAP_SYS_ADMIN; lower it to 2, or %s",
			 action, level, advice);
}

int perf_explain(const char *action, struct error *err)
{
	if (errno == EACCES || errno == EPERM)
		return explain_denial(action, err);
	if (errno == ENOSYS)
		return error_set(err, ENODEV, "%s needs a kernel with CONFIG_PERF_EVENTS", action);
	if (errno == EMFILE)
		return error_set(err, EDQUOT,
				 "%s needs more descriptors than ringtapd may open; raise its "
				 "limit, or sample the whole system, which takes two for each CPU",
				 action);
	return error_set(err, perf_is_unsupported(errno) ? ENODEV : errno,
			 "%s: perf_event_open: %s", action, strerror(errno));
}

struct perf_reading perf_read(int fd)
{
	struct perf_reading reading = { 0 };

	return read(fd, &reading, sizeof(reading)) > 0 ? reading : (struct perf_reading){ 0 };
}

bool perf_has_ended(int fd)
{
	const uint64_t before_ns = perf_read(fd).enabled_ns;

	return perf_read(fd).enabled_ns == before_ns;
}

int perf_ring_map(struct perf_ring *ring, int fd, size_t size)
{
	uint8_t *memory =
		mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED)
		return -1;
	*ring = (struct perf_ring){ .control = (struct perf_event_mmap_page *)memory,
				    .data = memory + getpagesize(),
				    .size = size };
	return 0;
}

void perf_ring_unmap(struct perf_ring *ring)
{
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->size);
	*ring = (struct perf_ring){ 0 };
}

void perf_ring_refresh(struct perf_ring *ring)
{
	if (ring->control)
		ring->head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

void perf_ring_copy(const struct perf_ring *ring, size_t offset, void *out, size_t size)
{
	const size_t start = (ring->tail + offset) & (ring->size - 1);
	const size_t before_wrap = MIN(size, ring->size - start);

	memcpy(out, ring->data + start, before_wrap);
	memcpy((uint8_t *)out + before_wrap, ring->data, size - before_wrap);
}

/* A 32-bit kernel's head wraps at 4 GiB. */
bool perf_ring_peek(const struct perf_ring *ring, struct perf_event_header *header)
{
	if ((uint32_t)(ring->head - ring->tail) == 0)
		return false;
	perf_ring_copy(ring, 0, header, sizeof(*header));
	return true;
}

void perf_ring_release(const struct perf_ring *ring)
{
	if (ring->control)
		__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_RELEASE);
}
