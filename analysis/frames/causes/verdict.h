/* Which cause made one frame late. */
#pragma once

#include "analysis/frames/causes/pacing.h"
#include "analysis/frames/causes/speed.h"

enum finding_kind {
	FINDING_GREW,       /* the expense grew */
	FINDING_NO_MARGIN,  /* nothing grew by much, and the expense is the largest */
	FINDING_LATE_START, /* the work took its usual time, and began late */
	FINDING_NOTHING,
	FINDING_LOST,
};

struct finding {
	enum finding_kind kind;
	GArray *path, *account;
	const struct expense *expense; /* of the first two kinds */
	struct slowdown slowdown;
	struct stint stint; /* the work that was under way when the frame was due; may be empty */
	uint64_t due_ns, usual_lead_ns;
};

void finding_deinit(struct finding *finding);

/* The frames on time with which a late one is compared. */
struct precedents {
	GPtrArray *paths, *accounts;
	GPtrArray *last_accounts; /* of the last stint of each */
	uint64_t lead_ns; /* from the start of the last work until the frame; 0 if unknown */
};

/* `earlier` is the part of the path before the frame's start. */
struct finding verdict_reach(struct habits *habits, const struct precedents *precedents,
			     GArray *path, GArray *earlier, uint64_t due_ns);
