#include "analysis/frames/causes/verdict.h"

void finding_deinit(struct finding *finding)
{
	g_clear_pointer(&finding->path, g_array_unref);
	g_clear_pointer(&finding->account, g_array_unref);
}

/* Takes over `path`. */
static struct finding weigh(struct habits *habits, GPtrArray *usual, GArray *path, bool is_whole)
{
	struct finding finding = { .path = path, .account = account_of(path) };

	account_compare(finding.account, usual, is_whole ? habits : NULL);
	finding.expense = account_most_grown(finding.account);
	return finding;
}

static uint64_t growth_ns(const struct finding *finding)
{
	return finding->expense ? account_excess_ns(finding->account, finding->expense->cause) : 0;
}

static enum finding_kind classify(const struct habits *habits, const struct finding *finding)
{
	const struct stint *stint = &finding->stint;
	const uint64_t needed_ns = stint->end_ns - stint->start_ns;
	const uint64_t work_ns = needed_ns ?: account_total_ns(finding->account);
	const uint64_t had_ns = finding->due_ns - stint->start_ns;
	const uint64_t delay_ns = needed_ns ? minus(finding->usual_lead_ns, had_ns) : 0;

	/* With its usual start it would have fitted. */
	if (needed_ns && needed_ns < finding->usual_lead_ns && delay_ns > growth_ns(finding) &&
	    delay_ns > finding->usual_lead_ns / 4)
		return FINDING_LATE_START;
	/* Where there is no margin, the frames on time are those that happened to run quickly. */
	const bool ran = finding->expense && finding->expense->cause == CAUSE_CPU && needed_ns;

	if (growth_ns(finding) >= MAX(ran ? work_ns / 3 : work_ns / 4, habits->refresh_ns / 16))
		return FINDING_GREW;
	return needed_ns || work_ns >= habits->period_ns / 4 * 3 ? FINDING_NO_MARGIN
								 : FINDING_NOTHING;
}

/* In a pipeline, work on a frame may begin before the one before it is shown. */
static struct finding weigh_whole(struct habits *habits, const struct precedents *precedents,
				  GArray *path, GArray *earlier)
{
	CLEANUP(finding_deinit)
	struct finding before = weigh(habits, precedents->accounts, g_array_ref(earlier), true);
	struct finding own = weigh(habits, precedents->accounts, g_array_ref(path), true);

	if (!before.expense || before.expense->cause == CAUSE_UNKNOWN ||
	    growth_ns(&before) <= growth_ns(&own))
		return own;
	finding_deinit(&own);
	own = weigh(habits, precedents->accounts,
		    g_array_append_vals(g_array_copy(path), earlier->data, earlier->len), true);
	own.expense = account_most_grown_of(own.account, before.expense->cause);
	return own;
}

struct finding verdict_reach(struct habits *habits, const struct precedents *precedents,
			     GArray *path, GArray *earlier, uint64_t due_ns)
{
	const struct stint stint = pacing_stint_at(path, due_ns);
	/* If its last work began at its usual turn, nothing before that made it late. */
	const bool began_in_time =
		stint.end_ns && precedents->lead_ns &&
		stint.start_ns > step_at(path, path->len - 1)->start_ns &&
		is_near(due_ns - stint.start_ns, precedents->lead_ns, precedents->lead_ns / 4);
	struct finding finding = began_in_time ? weigh(habits, precedents->last_accounts,
						       path_since(path, stint.start_ns), false)
					       : weigh_whole(habits, precedents, path, earlier);

	finding.due_ns = due_ns;
	finding.stint = pacing_stint_at(finding.path, due_ns);
	finding.usual_lead_ns = precedents->lead_ns;
	finding.kind = classify(habits, &finding);
	if (finding.kind == FINDING_NO_MARGIN)
		finding.expense = account_largest(finding.account);
	else if (finding.kind != FINDING_GREW)
		finding.expense = NULL;
	finding.slowdown.cause = finding.expense ? finding.expense->cause : CAUSE_UNKNOWN;
	if (finding.kind == FINDING_GREW &&
	    (finding.slowdown.cause == CAUSE_CPU || finding.slowdown.cause == CAUSE_GPU))
		finding.slowdown =
			speed_judge(habits, finding.expense, finding.path, precedents->paths);
	return finding;
}
