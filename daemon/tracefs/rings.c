#include "daemon/tracefs/rings.h"

#include <errno.h>
#include <poll.h>
#include <sys/uio.h>

#include "common/util/units.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"

enum {
	MAX_READ_PAGES = 64,
	MAX_WATERMARK_PERCENT = 25,
	MIN_WATERMARK_PAGES = 3, /* the kernel counts the page being written, and one more */
};

static const struct timeval offline_period = { 2, 0 };

struct ring {
	struct rings *rings;
	struct event *readable, *wake_up;
	int fd;
};

struct rings {
	const struct instance *instance;
	struct page_layout layout;
	rings_ready *ready;
	void *context;
	uint32_t cpus;
	struct ring *by_cpu;
};

static void on_readable(int fd UNUSED, short what UNUSED, void *argument)
{
	struct ring *ring = argument;

	ring->rings->ready(ring->rings->context, ring - ring->rings->by_cpu);
}

static void on_wake_up(int fd UNUSED, short what UNUSED, void *argument)
{
	struct ring *ring = argument;

	event_add(ring->readable, NULL);
}

static int open_ring(struct rings *rings, struct event_base *loop, uint32_t cpu, struct error *err)
{
	struct ring *ring = &rings->by_cpu[cpu];
	char path[48];

	snprintf(path, sizeof(path), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	ring->rings = rings;
	ring->fd = openat(rings->instance->dir, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (ring->fd < 0)
		return errno == ENOENT ? 0 : error_errno(err, "opening %s", path);
	ring->readable = event_new(loop, ring->fd, EV_READ | EV_PERSIST, on_readable, ring);
	ring->wake_up = evtimer_new(loop, on_wake_up, ring);
	if (!ring->readable || !ring->wake_up || event_add(ring->readable, NULL) < 0)
		return error_set(err, ENOMEM, "cannot wait on %s", path);
	return 0;
}

int rings_open(struct event_base *loop, const struct instance *instance, rings_ready *ready,
	       void *context, struct rings **out, struct error *err)
{
	struct rings *rings = calloc(1, sizeof(*rings));
	int result;

	if (!rings)
		return error_set(err, ENOMEM, "out of memory for the rings");
	*rings = (struct rings){ .instance = instance, .ready = ready, .context = context };
	result = instance_shape(instance, &rings->layout, &rings->cpus, err);
	if (result == 0 && !(rings->by_cpu = calloc(rings->cpus, sizeof(*rings->by_cpu))))
		result = error_set(err, ENOMEM, "out of memory for the rings");
	for (uint32_t cpu = 0; result == 0 && rings->by_cpu && cpu < rings->cpus; cpu++)
		result = open_ring(rings, loop, cpu, err);
	if (result < 0)
		rings_close(rings);
	else
		*out = rings;
	return result;
}

void rings_close(struct rings *rings)
{
	if (!rings)
		return;
	for (uint32_t cpu = 0; rings->by_cpu && cpu < rings->cpus && rings->by_cpu[cpu].rings;
	     cpu++) {
		struct ring *ring = &rings->by_cpu[cpu];

		if (ring->readable)
			event_free(ring->readable);
		if (ring->wake_up)
			event_free(ring->wake_up);
		closep(&ring->fd);
	}
	free(rings->by_cpu);
	free(rings);
}

uint32_t rings_cpus(const struct rings *rings)
{
	return rings->cpus;
}

const struct page_layout *rings_layout(const struct rings *rings)
{
	return &rings->layout;
}

bool cpu_is_present(uint32_t cpu)
{
	char path[48];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u", cpu);
	return access(path, F_OK) == 0;
}

static void sleep_for(struct ring *ring, const struct timeval *period)
{
	event_del(ring->readable);
	if (period)
		event_add(ring->wake_up, period);
}

/*
 * A CPU has no ring until it first comes online, and nothing tells us when. One that is plugged in
 * is looked at now and then; a merely possible one, of which there may be hundreds, at each flush.
 */
static void wait_for_cpu(struct ring *ring, uint32_t cpu)
{
	sleep_for(ring, cpu_is_present(cpu) ? &offline_period : NULL);
}

uint32_t rings_read(struct rings *rings, uint32_t cpu, uint8_t *pages, uint32_t most)
{
	struct ring *ring = &rings->by_cpu[cpu];
	const size_t page_size = rings->layout.size, count = MIN(most, MAX_READ_PAGES);
	struct iovec parts[MAX_READ_PAGES];
	ssize_t size;

	if (ring->fd < 0)
		return 0;
	/* The kernel gives one page to each part, however large that is. */
	for (size_t i = 0; i < count; i++)
		parts[i] = (struct iovec){ pages + i * page_size, page_size };
	size = readv(ring->fd, parts, count);
	if (size < 0 && errno == ENODEV) {
		wait_for_cpu(ring, cpu);
	} else if (size < 0 && errno != EAGAIN && errno != EINTR) {
		log_warning("reading CPU %u of %s: %m", cpu, rings->instance->name);
		sleep_for(ring, &offline_period);
	} else if (!event_pending(ring->readable, EV_READ, NULL) &&
		   !evtimer_pending(ring->wake_up, NULL)) {
		event_add(ring->readable, NULL);
	}
	return size > 0 ? howmany(size, page_size) : 0;
}

void rings_serve(struct rings *rings)
{
	for (uint32_t cpu = 0; cpu < rings->cpus; cpu++) {
		struct pollfd ring = { rings->by_cpu[cpu].fd, POLLIN, 0 };

		if (poll(&ring, 1, 0) > 0 && ring.revents & POLLIN)
			rings->ready(rings->context, cpu);
	}
}

uint32_t rings_set_watermark(struct rings *rings, uint64_t bytes)
{
	const int64_t ring_kib = instance_read_number(rings->instance, "buffer_size_kb");
	const uint64_t pages = MAX(MAX(ring_kib, 0) * KIB / rings->layout.size, 1);
	uint64_t percent = 0;
	struct error err;

	if (bytes) {
		percent = MIN(100 * bytes / rings->layout.size / pages, MAX_WATERMARK_PERCENT);
		percent = MIN(MAX(percent, howmany(100 * MIN_WATERMARK_PAGES, pages)), 100);
	}
	if (instance_has(rings->instance, "buffer_percent") &&
	    instance_write(rings->instance, "buffer_percent", &err, "%d", (int)percent) < 0)
		log_warning("%s", err.message);
	/* The level decides on which of the ring's queues a poll waits, so wait anew. */
	for (uint32_t cpu = 0; cpu < rings->cpus; cpu++) {
		struct ring *ring = &rings->by_cpu[cpu];

		if (ring->readable && event_pending(ring->readable, EV_READ, NULL)) {
			event_del(ring->readable);
			event_add(ring->readable, NULL);
		}
	}
	return MAX(pages * percent / 100, 1);
}

void rings_rest(struct rings *rings, uint32_t cpu, uint32_t ms)
{
	if (event_pending(rings->by_cpu[cpu].readable, EV_READ, NULL))
		sleep_for(&rings->by_cpu[cpu], &(struct timeval){ 0, (suseconds_t)ms * 1000 });
}

bool cpu_is_online(uint32_t cpu)
{
	char path[64], text[4];

	/* A CPU that cannot go offline has no such file. */
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/online", cpu);
	return file_read_short(AT_FDCWD, path, text, sizeof(text)) <= 0 || text[0] != '0';
}
