/* The latest frames of each display, application and slice, in fixed memory. */
#pragma once

#include "common/frames/pace.h"
#include "common/frames/presents.h"

enum {
	SERIES_MAX = 128, /* past this, the one unused for longest is forgotten */
	SERIES_MARKS = 32,
};

/* Those that say more about a freeze come first. */
enum series_kind {
	SERIES_SLICE,       /* `key` is its trigger's index, above the thread or process */
	SERIES_APPLICATION, /* `key` is the pid */
	SERIES_DISPLAY,     /* `key` is its number */
	/* A client without probes, by its wake-ups of the compositor. Never judged itself. */
	SERIES_WITNESS,
	SERIES_KINDS,
};

/* A frame. */
struct mark {
	uint64_t ts_ns;
	uint32_t tid;         /* that drew it; of a flip, the compositor; or 0 */
	uint32_t helper;      /* of a flip, the kernel thread that committed it; or 0 */
	uint64_t work_end_ns; /* of a slice: UINT64_MAX until it ends; else 0 */
};

struct series {
	enum series_kind kind;
	uint64_t key, used_ns;
	struct mark marks[SERIES_MARKS];
	uint64_t count;
	uint64_t refresh_ns; /* 0 if unknown */
	bool is_reported;    /* the gap since its last frame has been a hit */
	union {
		uint64_t slice_state; /* slices.c's */
		struct present_filter presents;
		struct mark wakeup; /* a witness's first since the last flip */
	};
};

/* Zeroed, it is empty. */
struct series_table {
	struct series items[SERIES_MAX];
	size_t count;
};

/* NULL if there is none. */
struct series *series_find(struct series_table *table, enum series_kind kind, uint64_t key);
/* Makes it if need be. */
struct series *series_use(struct series_table *table, enum series_kind kind, uint64_t key,
			  uint64_t now_ns);
/* The table's last takes its place. */
void series_remove(struct series_table *table, struct series *series);

void series_add(struct series *series, const struct mark *mark);
/* The frame that is `age` before the latest, or NULL if that is no longer known. */
const struct mark *series_mark(const struct series *series, size_t age);
/* The intervals before a gap from the latest frame to `end_ns`, and that gap. */
struct neighbourhood series_neighbourhood(const struct series *series, uint64_t end_ns,
					  uint64_t durations_ns[PACE_NEIGHBOURS + 1]);
