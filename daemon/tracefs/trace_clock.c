#include "daemon/tracefs/trace_clock.h"

#include "common/util/units.h"
#include "daemon/tracefs/instance.h"

struct trace_clock trace_clock_named(const char *name, const char *instance_name)
{
	static const struct trace_clock posix_clocks[] = {
		{ "mono", CLOCK_MONOTONIC, NULL },
		{ "mono_raw", CLOCK_MONOTONIC_RAW, NULL },
		{ "boot", CLOCK_BOOTTIME, NULL },
		{ "tai", CLOCK_TAI, NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(posix_clocks); i++)
		if (strcmp(posix_clocks[i].name, name) == 0)
			return posix_clocks[i];
	return (struct trace_clock){ strcmp(name, "global") == 0 ? "global" : "local",
				     TRACE_CLOCK_SCHEDULER, instance_name };
}

uint64_t clock_now_ns(clockid_t id)
{
	struct timespec now;

	clock_gettime(id, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* Reading the scheduler's clock takes descriptors. Without any, the last reading is carried on. */
uint64_t trace_clock_now(const struct trace_clock *clock)
{
	static uint64_t scheduler_offset_ns;
	CLEANUP(instance_close) struct instance instance = INSTANCE_INIT;
	struct error ignored;
	uint64_t now_ns;

	if (clock->id != TRACE_CLOCK_SCHEDULER)
		return clock_now_ns(clock->id);
	if (instance_open(&instance, clock->instance_name, &ignored) < 0 ||
	    !(now_ns = instance_now_ns(&instance)))
		return clock_now_ns(CLOCK_MONOTONIC_RAW) + scheduler_offset_ns;
	scheduler_offset_ns = now_ns - clock_now_ns(CLOCK_MONOTONIC_RAW);
	return now_ns;
}

int64_t trace_clock_offset(const struct trace_clock *clock, clockid_t id)
{
	uint64_t narrowest = UINT64_MAX;
	int64_t offset = 0;

	/* Any one try may be preempted between its readings. */
	for (int try = 0; try < 3 && clock->id != id; try++) {
		const uint64_t before = clock_now_ns(id), trace = trace_clock_now(clock);
		const uint64_t width = clock_now_ns(id) - before;

		if (width < narrowest) {
			narrowest = width;
			offset = trace - (before + width / 2);
		}
	}
	return offset;
}
