/* A series of frames as it was found, before it is judged. */
#pragma once

#include "analysis/model/sink.h"
#include "analysis/model/sorted.h"
#include "common/util/macros.h"

/* The moment of a frame, from which the search for its cause starts. */
struct frame_mark {
	uint64_t ts_ns;    /* of the frame */
	uint64_t event_ns; /* of the event that made it, which may precede its vblank */
	uint64_t order;    /* how many events came before */
	/* While the frame was under way, where the program marks that; else 0. */
	uint64_t work_start_ns, work_end_ns;
	uint64_t work_ns;    /* that time, less its waits for the display; if drawn on demand */
	uint64_t refresh_ns; /* at the time; 0 if unknown or variable */
	/* Who drew it, and who else had to: a UI thread, or a committing worker. Either may be
	 * NULL. */
	const struct thread *thread, *helper;
	uint32_t cpu;
	uint32_t sequence; /* of its vblank, or 0 */
	int32_t tid;       /* of the event */
	bool in_interrupt;
	bool unfinished; /* the trace lacks the end of its work */
};

enum draft_kind {
	DRAFT_DISPLAY,
	DRAFT_APPLICATION,
	DRAFT_COMPOSITOR,
	DRAFT_INFERRED, /* an application, by signs that only go with its frames */
	DRAFT_WITNESS, /* not reported: a client whose threads may tell why a display stood still */
};

struct draft {
	enum draft_kind kind;
	char *source; /* the name of the event or slice */
	char *origin; /* what follows "from" in the report */
	uint32_t crtc;
	const struct thread *process; /* NULL for a display */
	bool on_demand;               /* each frame's work is held against the refresh */
	uint64_t refresh_ns;          /* 0 if unknown */
	GArray *marks;                /* struct frame_mark, in order */
};

/* Adds an empty draft to `drafts`, which frees it with draft_free(). */
struct draft *draft_add(GPtrArray *drafts, enum draft_kind kind, const struct thread *process,
			const char *source, const char *origin_format, ...) PRINTF(5);
void draft_free(void *draft);

/* Whether the process has a draft that will be reported. */
bool drafts_have(const GPtrArray *drafts, const struct thread *process);

static inline struct frame_mark *draft_mark(const struct draft *draft, size_t index)
{
	return &g_array_index(draft->marks, struct frame_mark, index);
}

/* Makes one frame of each burst, where a program draws several windows in every refresh. */
void draft_merge_bursts(struct draft *draft);

/* Whether there are enough marks, and evenly enough, to be frames on no other evidence. */
bool draft_is_regular(const struct draft *draft);
