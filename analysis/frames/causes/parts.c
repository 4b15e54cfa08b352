#include "analysis/frames/causes/parts.h"

enum {
	MOST_STEPS = 1 << 16
};

/* From one of the timeline's milestones to the next. */
struct part {
	struct interval interval;
	const struct thread *thread; /* in which the path is at its end */
	GArray *account;
};

static void part_deinit(void *part)
{
	g_array_unref(((struct part *)part)->account);
}

static GArray *paced_path(struct habits *habits, const struct frame_mark *end,
			  struct interval interval, const struct thread **thread)
{
	GArray *path = path_of_part(habits, end, interval, thread);

	pacing_mark(habits, path);
	return path;
}

/* Latest first. None if the frame has so few events that its steps are few too. */
static GArray *follow_parts(struct habits *habits, uint64_t start_ns, const struct frame_mark *end)
{
	GArray *milestones = habits->timeline->milestones, *parts = NEW_ARRAY(struct part);
	const size_t first = sorted_search(milestones, sizeof(uint64_t), 0, start_ns + 1);
	const size_t last = sorted_search(milestones, sizeof(uint64_t), 0, end->ts_ns);
	struct interval interval = { end->ts_ns, end->ts_ns };

	g_array_set_clear_func(parts, part_deinit);
	if (last < first + 2)
		return parts;

	const struct thread *thread = path_last_thread(habits, end);

	for (size_t i = last + 1; i-- > first; timeline_tidy(habits->timeline)) {
		interval = (struct interval){ i > first ? g_array_index(milestones, uint64_t, i - 1)
							: start_ns,
					      interval.start_ns };

		struct part part = { interval, thread };
		g_autoptr(GArray) path = paced_path(habits, end, interval, &thread);

		part.account = account_of(path);
		g_array_append_val(parts, part);
	}
	return parts;
}

static const struct part *part_with_most(GArray *parts, const struct expense *expense)
{
	const struct part *best = &g_array_index(parts, struct part, 0);
	uint64_t best_ns = 0;

	for (size_t i = 0; expense && i < parts->len; i++) {
		const struct part *part = &g_array_index(parts, struct part, i);
		const struct expense *own =
			account_find(part->account, expense->thread, expense->cause);

		if (own && own->ns > best_ns) {
			best = part;
			best_ns = own->ns;
		}
	}
	return best;
}

void parts_restate(const struct parts_verdict *verdict, struct frame_explanation *why)
{
	const struct interval part = verdict->part;
	GArray *whole = verdict->account;
	const guint lines = g_strv_length(why->evidence);
	GString *sums = g_string_new("in the whole frame");
	g_autofree char *summary = why->evidence[0];
	const char *separator = ": ";

	memset(why->spent_ns, 0, sizeof(why->spent_ns));
	for (size_t i = 0; i < whole->len; i++)
		why->spent_ns[expense_at(whole, i)->cause] += expense_at(whole, i)->ns;
	for (enum frame_cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (why->spent_ns[cause])
			g_string_append_printf(sums, "%s%s %.1f ms", TAKE_VALUE(separator, ", "),
					       frame_cause_name(cause),
					       in_ms(why->spent_ns[cause]));
	why->evidence = g_renew(char *, why->evidence, lines + 2);
	why->evidence[0] = g_strdup_printf("in the %.1f ms from %s s, a part of the frame, %s",
					   in_ms(part.end_ns - part.start_ns),
					   format_seconds(part.start_ns).text, summary);
	why->evidence[lines] = g_string_free(sums, false);
	why->evidence[lines + 1] = NULL;
}

bool parts_judge(struct habits *habits, uint64_t start_ns, const struct frame_mark *end,
		 struct parts_verdict *verdict)
{
	const size_t steps_before = habits->steps_walked;
	g_autoptr(GArray) parts = follow_parts(habits, start_ns, end);

	if (habits->steps_walked - steps_before <= MOST_STEPS)
		return false;

	GArray *whole = NEW_ARRAY_FOR(struct expense, 4);

	for (size_t i = 0; i < parts->len; i++)
		account_add(whole, g_array_index(parts, struct part, i).account);

	const struct expense *most = account_most_grown(whole);
	struct part part = *part_with_most(parts, most);

	verdict->finding = (struct finding){
		most ? FINDING_GREW : FINDING_NOTHING,
		paced_path(habits, end, part.interval, &part.thread),
		g_array_ref(part.account),
		most ? account_find(part.account, most->thread, most->cause) : NULL,
		.slowdown.cause = most ? most->cause : CAUSE_UNKNOWN,
	};
	verdict->part = part.interval;
	verdict->account = whole;
	return true;
}

void parts_verdict_deinit(struct parts_verdict *verdict)
{
	finding_deinit(&verdict->finding);
	g_clear_pointer(&verdict->account, g_array_unref);
}
