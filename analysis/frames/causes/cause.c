#include "analysis/frames/causes/cause.h"

static const struct {
	const char *name, *advice;
} causes[CAUSE_COUNT] = {
	[CAUSE_CPU] = { "cpu", "record with --sample to see which code that is" },
	[CAUSE_PREEMPTED] = { "preempted",
			      "lower the other thread's priority, or keep it to other CPUs" },
	[CAUSE_BLOCKED] = { "blocked",
			    "see below what it waited for, and take that off the frame's path" },
	[CAUSE_IO] = { "io", "read ahead, move the I/O to another thread, or relieve the disk" },
	[CAUSE_GPU] = { "gpu", "lower the resolution or the detail, or profile the shaders" },
	[CAUSE_FENCE] = { "fence", "look at whoever signals that fence" },
	[CAUSE_CLOCK] = { "clock", "raise the governor's lowest clock, or find what caps it" },
	[CAUSE_CORE] = { "core", "raise the thread's uclamp.min, or keep it to the big cores" },
	[CAUSE_STOPPED] = { "stopped", "find out why it was stopped" },
	[CAUSE_THROTTLED] = { "throttled", "raise the cgroup's cpu.max, or shorten its period" },
	[CAUSE_MEMORY] = { "memory", "free memory, or raise the cgroup's limit" },
	[CAUSE_INTERRUPTS] = { "interrupts", "steer that interrupt to another CPU" },
	[CAUSE_UNKNOWN] = { "unknown",
			    "record again with the default sets, and any events named below" },
};

const char *frame_cause_name(enum frame_cause cause)
{
	return causes[cause].name;
}

const char *cause_advice(enum frame_cause cause)
{
	return causes[cause].advice;
}
