/* Judging a report against limits, for device labs. */
#pragma once

#include "analysis/frames/frames.h"

enum {
	GATE_DEFAULT_MIN_FRAMES = 20
};

struct gate_limits {
	uint64_t max_p99_ns; /* 0 for no limit */
	bool has_max_late;
	uint64_t max_late;
	double min_fps; /* 0 for no limit */
	uint64_t min_frames;
};

/* In rising order of precedence. */
enum verdict {
	VERDICT_NONE, /* no limit was given */
	VERDICT_PASS,
	VERDICT_INCONCLUSIVE,
	VERDICT_FAIL,
};

struct gate_result {
	enum verdict verdict;
	char **reasons; /* why it did not pass, then NULL */
};

/* "pass", "inconclusive" or "fail"; NULL for VERDICT_NONE. */
const char *verdict_name(enum verdict verdict);

struct gate_result gate_judge(const struct frame_report *report, const struct gate_limits *limits);
void gate_result_deinit(struct gate_result *result);
