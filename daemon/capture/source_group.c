#include "daemon/capture/source_group.h"

#include "daemon/util/files.h"
#include "daemon/util/timer.h"

#define ONLINE_CPUS "/sys/devices/system/cpu/online"

enum {
	CPU_WATCH_MS = 1000
};

/*
 * In the order of starting. Threads are followed before any event can mention one, probes are
 * there before the kernel's rings and outlast them, and what comes after those needs their
 * instance.
 */
static const struct source_type *const types[] = {
	&thread_source_type,     &apps_source_type,    &kernel_source_type, &marker_source_type,
	&statistics_source_type, &sampler_source_type, &watch_source_type,  &hitch_source_type,
	&throttling_source_type, &mirror_source_type,
};

_Static_assert(ARRAY_SIZE(types) <= SOURCE_GROUP_MAX_MEMBERS, "too many sources");

static void on_cpu_watch(int fd UNUSED, short what UNUSED, void *argument)
{
	struct source_group *group = argument;
	char online[sizeof(group->online_cpus)];

	file_read_short(AT_FDCWD, ONLINE_CPUS, online, sizeof(online));
	if (strcmp(online, group->online_cpus) == 0)
		return;
	memcpy(group->online_cpus, online, sizeof(online));
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (group->members[i] && types[i]->cpu_added)
			types[i]->cpu_added(group->members[i]);
}

/* Nothing announces hotplug to a sandboxed daemon, so it looks, but only for a source that cares.
 */
static void watch_cpus(struct source_group *group)
{
	timer_free(TAKE(group->cpu_watch));
	for (size_t i = 0; i < ARRAY_SIZE(types) && !group->cpu_watch; i++)
		if (group->members[i] && types[i]->cpu_added)
			group->cpu_watch =
				event_new(group->context.loop, -1, EV_PERSIST, on_cpu_watch, group);
	if (!group->cpu_watch)
		return;
	file_read_short(AT_FDCWD, ONLINE_CPUS, group->online_cpus, sizeof(group->online_cpus));
	timer_start(group->cpu_watch, CPU_WATCH_MS);
}

static void flush_all(struct source_context *context)
{
	source_group_flush(
		(struct source_group *)((char *)context - offsetof(struct source_group, context)));
}

int source_group_start(struct source_group *group, struct error *err)
{
	group->context.flush_all = flush_all;
	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		if (types[i]->start(&group->context, &group->members[i], err) == 0)
			continue;
		if (group->context.adopting) {
			source_group_halt(group);
			source_group_flush(group);
		}
		source_group_deinit(group);
		return error_result(err);
	}
	watch_cpus(group);
	return 0;
}

static int update_source(struct source_group *group, size_t i, struct error *err)
{
	void **source = &group->members[i];

	if (*source && types[i]->update)
		return types[i]->update(*source, err);
	if (*source) {
		if (types[i]->halt)
			types[i]->halt(*source);
		types[i]->flush(*source);
		types[i]->free(TAKE(*source));
	}
	return types[i]->start(&group->context, source, err);
}

int source_group_update(struct source_group *group, struct error *err)
{
	group->context.started_ns = trace_clock_now(&group->context.clock);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (update_source(group, i, err) < 0)
			return error_result(err);
	watch_cpus(group);
	return 0;
}

void source_group_flush(struct source_group *group)
{
	group->context.flushed_ns = trace_clock_now(&group->context.clock);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (group->members[i])
			types[i]->flush(group->members[i]);
}

void source_group_halt(struct source_group *group)
{
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (group->members[i] && types[i]->halt)
			types[i]->halt(group->members[i]);
}

void source_group_deinit(struct source_group *group)
{
	timer_free(TAKE(group->cpu_watch));
	for (size_t i = ARRAY_SIZE(types); i-- > 0;)
		if (group->members[i])
			types[i]->free(TAKE(group->members[i]));
}
