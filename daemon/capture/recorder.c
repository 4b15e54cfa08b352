#include "daemon/capture/recorder.h"

#include "daemon/util/files.h"
#include "daemon/util/timer.h"

#define ONLINE_CPUS "/sys/devices/system/cpu/online"

enum {
	CPU_WATCH_MS = 1000
};

/*
 * In the order of starting. Threads are followed before any event can mention one, and what comes
 * after the kernel's rings needs their instance.
 */
static const struct source_type *const types[] = {
	&task_source_type,       &kernel_source_type,  &marker_source_type,
	&statistics_source_type, &sampler_source_type, &watch_source_type,
};

_Static_assert(ARRAY_SIZE(types) <= RECORDER_MAX_SOURCES, "too many sources");

static void on_cpu_watch(int fd UNUSED, short what UNUSED, void *argument)
{
	struct recorder *recorder = argument;
	char online[sizeof(recorder->online_cpus)];

	file_read_short(AT_FDCWD, ONLINE_CPUS, online, sizeof(online));
	if (strcmp(online, recorder->online_cpus) == 0)
		return;
	memcpy(recorder->online_cpus, online, sizeof(online));
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (recorder->sources[i] && types[i]->cpu_added)
			types[i]->cpu_added(recorder->sources[i]);
}

/* Nothing announces hotplug to a sandboxed daemon, so it looks, but only for a source that cares.
 */
static void watch_cpus(struct recorder *recorder)
{
	timer_free(TAKE(recorder->cpu_watch));
	for (size_t i = 0; i < ARRAY_SIZE(types) && !recorder->cpu_watch; i++)
		if (recorder->sources[i] && types[i]->cpu_added)
			recorder->cpu_watch = event_new(recorder->context.loop, -1, EV_PERSIST,
							on_cpu_watch, recorder);
	if (!recorder->cpu_watch)
		return;
	file_read_short(AT_FDCWD, ONLINE_CPUS, recorder->online_cpus,
			sizeof(recorder->online_cpus));
	timer_start(recorder->cpu_watch, CPU_WATCH_MS);
}

int recorder_start(struct recorder *recorder, struct error *err)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (types[i]->start(&recorder->context, &recorder->sources[i], err) == 0)
			continue;
		if (recorder->context.adopting) {
			recorder_halt(recorder);
			recorder_flush(recorder);
		}
		recorder_free_sources(recorder);
		return error_result(err);
	}
	watch_cpus(recorder);
	return 0;
}

static int update_source(struct recorder *recorder, size_t i, struct error *err)
{
	void **source = &recorder->sources[i];

	if (*source && types[i]->update)
		return types[i]->update(*source, err);
	if (*source) {
		if (types[i]->halt)
			types[i]->halt(*source);
		types[i]->flush(*source);
		types[i]->free(TAKE(*source));
	}
	return types[i]->start(&recorder->context, source, err);
}

int recorder_update(struct recorder *recorder, struct error *err)
{
	recorder->context.started_ns = trace_clock_now(&recorder->context.clock);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (update_source(recorder, i, err) < 0)
			return error_result(err);
	watch_cpus(recorder);
	return 0;
}

void recorder_flush(struct recorder *recorder)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (recorder->sources[i])
			types[i]->flush(recorder->sources[i]);
}

void recorder_halt(struct recorder *recorder)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (recorder->sources[i] && types[i]->halt)
			types[i]->halt(recorder->sources[i]);
}

void recorder_free_sources(struct recorder *recorder)
{
	timer_free(TAKE(recorder->cpu_watch));
	for (size_t i = ARRAY_SIZE(types); i-- > 0;)
		if (recorder->sources[i])
			types[i]->free(TAKE(recorder->sources[i]));
}
