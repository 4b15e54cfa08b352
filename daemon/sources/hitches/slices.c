#include "daemon/sources/hitches/slices.h"

#include <strings.h>

#include "common/util/macros.h"

/* A series' slice_state: the depth of nesting within its slice, or this with gpuvis's context. */
#define BY_CONTEXT (UINT64_C(1) << 63)

/* What one marker means to one trigger. */
struct step {
	uint32_t track; /* the thread, or the process of an asynchronous slice */
	bool opens, closes;
	int nesting;
	uint64_t context;
};

static struct step step_of(const char *text, const char *name, uint32_t tid)
{
	const size_t length = strlen(name);
	struct step step = { .track = tid };
	const char *token;
	char *rest;

	if (*text && strchr("BESF", *text) && strchr("|", text[1])) {
		const uint32_t pid = strtoul(text + 1 + !!text[1], &rest, 10);
		const bool is_named = *rest == '|' && strncmp(rest + 1, name, length) == 0 &&
				      strchr("|", rest[1 + length]);

		step.track = strchr("SF", *text) ? pid : tid;
		step.opens = is_named && strchr("BS", *text);
		step.closes = is_named && *text == 'F';
		step.nesting = (*text == 'B') - (*text == 'E');
	} else if ((token = strcasestr(text, "begin_ctx="))) {
		step.opens = strncmp(text, name, length) == 0 &&
			     token == text + length + strspn(text + length, " (");
		step.context = BY_CONTEXT | strtoull(strchr(token, '=') + 1, NULL, 10);
	} else if ((token = strcasestr(text, "end_ctx="))) {
		step.context = BY_CONTEXT | strtoull(strchr(token, '=') + 1, NULL, 10);
	}
	return step;
}

static void follow_work(const struct judge *judge, struct series *series, const struct step *step)
{
	struct mark *latest = &series->marks[(series->count - 1) % SERIES_MARKS];
	uint64_t *state = &series->slice_state;
	bool ends = step->closes;

	if (latest->work_end_ns != UINT64_MAX)
		return;
	if (*state & BY_CONTEXT)
		ends = step->context == *state;
	else if (*state)
		ends = (*state += step->nesting) == 0;
	if (ends)
		latest->work_end_ns = judge->now_ns;
}

void slices_marker(struct judge *judge, uint32_t tid, const char *text)
{
	for (size_t i = 0; i < judge->trigger_count; i++) {
		if (judge->triggers[i].kind != TRIGGER_SLICE)
			continue;

		const struct step step = step_of(text, judge->triggers[i].subject, tid);
		const uint64_t key = (uint64_t)i << 32 | step.track;
		struct series *series;

		if (step.opens) {
			series = series_use(&judge->series, SERIES_SLICE, key, judge->now_ns);
			threads_follow(&judge->threads, tid);
			judge_frame(
				judge, series,
				&(struct mark){ judge->now_ns, tid, .work_end_ns = UINT64_MAX });
			series->slice_state = step.context ?: (uint64_t)step.nesting;
		} else if ((series = series_find(&judge->series, SERIES_SLICE, key))) {
			follow_work(judge, series, &step);
		}
	}
}
