/* A series of frames as it was found, before it is judged. */
#pragma once

#include "analysis/model/sink.h"
#include "analysis/model/sorted.h"
#include "common/util/macros.h"

/* What a framework that draws on demand tells of a frame. Any of it may be 0. */
struct demand {
	uint64_t budget_ns; /* how long the work may take, where that is more than a refresh */
	uint64_t waited_ns; /* of the work, for a free buffer */
	/*
	 * Of the thread that takes a turn at each refresh for which a frame is wanted: when this
	 * turn began, the first moment at which it could have, and the end of the last turn that
	 * was over well before.
	 */
	uint64_t turn_ns, ready_ns, rested_ns;
	bool follows; /* no turn has come between the frame before and this one */
	bool missed;  /* the system itself says so */
	bool judged;  /* and its word decides, either way */
};

/* The moment of a frame, from which the search for its cause starts. */
struct frame_mark {
	uint64_t ts_ns;    /* of the frame */
	uint64_t event_ns; /* of the event that made it, which may precede its vblank */
	/* While the frame was under way, where the program marks that; else 0. */
	uint64_t work_start_ns, work_end_ns;
	struct demand demand;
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
	DRAFT_NONE,     /* not reported: the process has what looks like frames, and drew none */
	DRAFT_WITNESS, /* not reported: a client whose threads may tell why a display stood still */
};

struct draft {
	enum draft_kind kind;
	char *source; /* the name of the event or slice */
	char *origin; /* what follows "from" in the report */
	char *part;   /* which of several series of its process this is, or NULL */
	uint32_t crtc;
	const struct thread *process; /* NULL for a display */
	bool on_demand;               /* each frame's work is held against the refresh */
	uint64_t refresh_ns;          /* 0 if unknown */
	GArray *marks;                /* struct frame_mark, in order */
	/* If on demand: the frame after the last. Its work_start_ns is 0 unless one is under way.
	 */
	struct frame_mark next;
};

/* Adds an empty draft to `drafts`, which frees it with draft_free(). */
struct draft *draft_add(GPtrArray *drafts, enum draft_kind kind, const struct thread *process,
			const char *source, const char *origin_format, ...) PRINTF(5);
void draft_free(void *pointer);

/* Keeps the adapters that follow from drafting the process. */
void drafts_bar(GPtrArray *drafts, const struct thread *process);
/* Whether the process is barred, or has a draft that will be reported. */
bool drafts_have(const GPtrArray *drafts, const struct thread *process);

static inline struct frame_mark *draft_mark(const struct draft *draft, size_t index)
{
	return &g_array_index(draft->marks, struct frame_mark, index);
}

/* The median of its marks' refreshes: 0 if most have none. */
uint64_t draft_usual_refresh_ns(const struct draft *draft);

/* Makes one frame of each burst, where a program draws several windows in every refresh. */
void draft_merge_bursts(struct draft *draft);

/* Whether there are enough marks, and evenly enough, to be frames on no other evidence. */
bool draft_is_regular(const struct draft *draft);
