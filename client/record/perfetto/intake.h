/* Takes Perfetto's trace as it arrives: inspects it, and writes it out. */
#pragma once

#include "client/record/perfetto/inspect.h"
#include "client/save/summary.h"

/* Start from zeroes, and set the first two. */
struct intake {
	struct destination *destination; /* open */
	bool alone; /* it is the whole trace; otherwise it is merged with the kernel's */
	struct inspection inspection;
};

struct sink intake_sink(struct intake *intake);
/* Warns of all that the trace lacks, and merges only as much as can be read. */
int intake_finish(struct intake *intake, struct summary *summary, struct error *err);
void intake_deinit(struct intake *intake);

/* Does all that for a trace that the device has kept. */
int intake_fetch_kept(struct session *session, const char *name, bool alone,
		      struct destination *destination, struct summary *summary, struct error *err);
