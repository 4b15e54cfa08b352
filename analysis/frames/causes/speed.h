/* Whether work took longer because it went more slowly: at a low clock, or on a little core. */
#pragma once

#include "analysis/frames/causes/account.h"

struct slowdown {
	/* CAUSE_CLOCK, CAUSE_CORE, CAUSE_INTERRUPTS for a hypervisor; else that of the expense. */
	enum frame_cause cause;
	uint64_t cost_ns;

	/* Of CAUSE_CLOCK. */
	double khz, usual_khz;
	uint64_t cap_khz;              /* 0 unless the policy allowed no more */
	const struct cooling *cooling; /* a device that was cooling then, or NULL */

	uint32_t cpu, usual_cpu; /* where most of it ran; the second is of CAUSE_CORE */
	/* Whatever the cause: what a hypervisor took of that CPU about then, or NULL. */
	const struct theft *theft;
};

/* `expense` is of CAUSE_CPU or CAUSE_GPU. `usual` has the paths of frames on time. */
struct slowdown speed_judge(struct habits *habits, const struct expense *expense, GArray *path,
			    GPtrArray *usual);
