#include "analysis/frames/causes/budget.h"

#include "analysis/frames/causes/account.h"
#include "analysis/frames/causes/writer.h"

struct part {
	uint64_t ns; /* first, for compare_times() */
	const struct thread *payer, *thread;
	const char *kind;
};

static const char *kind_of(const struct step *step)
{
	if (step->kind == STEP_TIMER)
		return "timer";
	return step->kind == STEP_DISPLAY ? "display" : frame_cause_name(step_cause(step));
}

static void add_step(GArray *parts, const struct step *step)
{
	const struct part own = { step_duration_ns(step),
				  step->kind == STEP_DISPLAY ? NULL : payer_of(step),
				  step->job ? step->job->submitter : step->thread, kind_of(step) };

	for (size_t i = 0; i < parts->len; i++) {
		struct part *part = &g_array_index(parts, struct part, i);

		if (part->payer == own.payer && strcmp(part->kind, own.kind) == 0) {
			part->ns += own.ns;
			return;
		}
	}
	g_array_append_val(parts, own);
}

static const struct wording {
	const char *kind, *text,
		*advice; /* the text follows a thread's name, if it has a space first */
} wordings[] = {
	{ "cpu", " runs", "record with --sample to see which code that is" },
	{ "gpu", "GPU jobs are queued or run",
	  "lower the resolution or the detail, or profile the shaders" },
	{ "timer", " sleeps until a timer",
	  "it sets its own pace, so look for a frame limit or a sleep" },
	{ "display", "the frame waits for the display", "see the display's refresh rate" },
	{ "preempted", " waits for a CPU", NULL },
	{ "blocked", " waits for another thread", NULL },
	{ "io", " waits for I/O", NULL },
	{ "fence", "a fence is awaited", NULL },
	{ "stopped", " is stopped", NULL },
	{ "throttled", " is held by a CPU quota", NULL },
	{ "memory", " waits for memory", NULL },
	{ "interrupts", " loses its CPU to interrupts", NULL },
	{ "unknown", "the trace does not say", NULL },
};

static const struct wording *wording_of(const char *kind)
{
	size_t i = 0;

	while (i + 1 < ARRAY_SIZE(wordings) && strcmp(wordings[i].kind, kind) != 0)
		i++;
	return &wordings[i];
}

static const char *advice_for(const char *kind)
{
	enum frame_cause cause = 0;

	while (cause < CAUSE_UNKNOWN && strcmp(frame_cause_name(cause), kind) != 0)
		cause++;
	return wording_of(kind)->advice ?: cause_advice(cause);
}

/* Waiting for the display only fills what the rest has left of a refresh. */
static const char *bound_of(GArray *parts)
{
	const char *bound = "unknown";
	uint64_t most_ns = 0;

	for (size_t i = 0; i < parts->len; i++) {
		const char *kind = g_array_index(parts, struct part, i).kind;
		uint64_t ns = 0;

		for (size_t n = 0; n < parts->len; n++)
			if (strcmp(g_array_index(parts, struct part, n).kind, kind) == 0)
				ns += g_array_index(parts, struct part, n).ns;
		if (ns > most_ns && strcmp(kind, "display") != 0) {
			most_ns = ns;
			bound = kind;
		}
	}
	return bound;
}

struct frame_budget *budget_of(GPtrArray *paths, GStringChunk *strings)
{
	struct frame_budget *budget = g_new0(struct frame_budget, 1);
	const size_t frames = MAX(paths->len, 1);
	g_autoptr(GArray) parts = NEW_ARRAY(struct part);

	for (size_t n = 0; n < paths->len; n++) {
		GArray *path = paths->pdata[n];

		for (size_t i = 0; i < path->len; i++) {
			add_step(parts, step_at(path, i));
			budget->frame_ns += step_duration_ns(step_at(path, i));
		}
	}
	g_array_sort(parts, compare_times);
	for (size_t i = parts->len; i-- > 0 && budget->count < BUDGET_PARTS;) {
		const struct part *part = &g_array_index(parts, struct part, i);
		const char *words = wording_of(part->kind)->text;
		g_autofree char *text =
			g_strconcat(*words == ' ' ? label(part->thread).text : "", words, NULL);

		if (part->ns < budget->frame_ns / 50)
			break;
		budget->parts[budget->count++] =
			(struct budget_part){ part->ns / frames, part->kind,
					      keep_thread(part->thread, strings),
					      g_string_chunk_insert_const(strings, text) };
	}
	budget->frame_ns /= frames;
	budget->bound = bound_of(parts);
	budget->advice = advice_for(budget->bound);
	return budget;
}
