#include "daemon/sources/triggers/judge.h"

#include <fnmatch.h>
#include <string.h>

#include "common/util/units.h"

void trigger_judge_add(struct trigger_judge *judge, const struct sighting *sighting)
{
	const struct sighting *last = judge->queued ? &judge->queue[judge->queued - 1] : NULL;

	/* Hits that come in a flood all end in one save. */
	if (last && last->kind == SIGHTING_HIT && sighting->kind == SIGHTING_HIT &&
	    sighting->ts - last->ts < NS_PER_MS) {
		free(sighting->detail);
		return;
	}
	if (!judge->queue || judge->queued == judge->capacity) {
		const size_t capacity = MAX(2 * judge->capacity, 64);
		struct sighting *queue = reallocarray(judge->queue, capacity, sizeof(*queue));

		if (!queue) {
			free(sighting->detail);
			return;
		}
		judge->queue = queue;
		judge->capacity = capacity;
	}
	judge->queue[judge->queued++] = *sighting;
}

/* Whether the marker opens that slice, in atrace's syntax or gpuvis's. */
static bool opens_slice(const char *text, const char *name, uint32_t *track)
{
	const size_t length = strlen(name);
	char *rest;

	if ((text[0] == 'B' || text[0] == 'S') && text[1] == '|') {
		const uint32_t pid = strtoul(text + 2, &rest, 10);

		if (text[0] == 'S')
			*track = pid;
		return *rest == '|' && strncmp(rest + 1, name, length) == 0 &&
		       strchr("|", rest[1 + length]);
	}
	return strncmp(text, name, length) == 0 &&
	       strncasecmp(text + length + strspn(text + length, " ("), "begin_ctx=", 10) == 0;
}

void trigger_judge_add_marker(struct trigger_judge *judge, uint64_t ts, uint32_t tid,
			      const char *text)
{
	for (size_t i = 0; i < judge->trigger_count; i++) {
		const struct trigger_spec *trigger = &judge->triggers[i];
		struct sighting sighting = { .ts = ts, .subject = i, .track = tid };

		if (trigger->kind == TRIGGER_SLICE &&
		    opens_slice(text, trigger->subject, &sighting.track)) {
			sighting.kind = SIGHTING_SLICE;
			trigger_judge_add(judge, &sighting);
		} else if (trigger->kind == TRIGGER_MARKER) {
			char anywhere[sizeof(trigger->subject) + 2];

			snprintf(anywhere, sizeof(anywhere), "*%s*", trigger->subject);
			if (!strstr(text, trigger->subject) && fnmatch(anywhere, text, 0) != 0)
				continue;
			if (asprintf(&sighting.detail, "marker: %.200s", text) < 0)
				sighting.detail = NULL;
			trigger_judge_add(judge, &sighting);
		}
	}
}

static void judge_frame(struct trigger_judge *judge, const struct sighting *sighting)
{
	const bool is_slice = sighting->kind == SIGHTING_SLICE;
	const uint64_t key = (uint64_t)(sighting->subject << 1 | is_slice) << 32 | sighting->track;
	const uint64_t gap_ns = frame_timer_frame(&judge->frames, key, sighting->ts);
	char reason[300];

	for (size_t i = 0; i < judge->trigger_count && gap_ns <= judge->idle_gap_ns; i++) {
		const struct trigger_spec *trigger = &judge->triggers[i];

		if ((is_slice ? i != sighting->subject : trigger->kind != TRIGGER_FLIP) ||
		    gap_ns <= trigger->limit_ns)
			continue;
		snprintf(reason, sizeof(reason), "late frame: %s between %s%.200s",
			 format_time_ns(gap_ns).text, is_slice ? "starts of " : "flips",
			 trigger->subject);
		judge->hit(judge->context, sighting->ts, reason);
		return;
	}
}

static void judge_one(struct trigger_judge *judge, const struct sighting *sighting)
{
	if (sighting->kind == SIGHTING_HIT)
		judge->hit(judge->context, sighting->ts, sighting->detail ?: "trigger");
	else if (sighting->kind == SIGHTING_LOSS)
		frame_timer_forget(&judge->frames);
	else if (sighting->kind == SIGHTING_QUEUED)
		frame_timer_vblank_queued(&judge->frames, &sighting->wait);
	else if (sighting->kind != SIGHTING_DELIVERED ||
		 !frame_timer_vblank_answers(&judge->frames, &sighting->wait))
		judge_frame(judge, sighting);
}

static int compare_times(const void *a, const void *b)
{
	const struct sighting *first = a, *second = b;

	if (first->ts != second->ts)
		return first->ts < second->ts ? -1 : 1;
	return (int)first->kind - (int)second->kind;
}

void trigger_judge_decide(struct trigger_judge *judge, uint64_t until_ns)
{
	size_t done = 0;

	if (!judge->queued)
		return;
	qsort(judge->queue, judge->queued, sizeof(*judge->queue), compare_times);
	for (; done < judge->queued && judge->queue[done].ts <= until_ns; done++) {
		judge_one(judge, &judge->queue[done]);
		free(judge->queue[done].detail);
	}
	judge->queued -= done;
	memmove(judge->queue, judge->queue + done, judge->queued * sizeof(*judge->queue));
}

void trigger_judge_deinit(struct trigger_judge *judge)
{
	for (size_t i = 0; i < judge->queued; i++)
		free(judge->queue[i].detail);
	free(TAKE(judge->queue));
	judge->queued = judge->capacity = 0;
}
