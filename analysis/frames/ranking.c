#include "analysis/frames/ranking.h"

#include "analysis/model/sorted.h"
#include "common/frames/judgement.h"

static int compare_frames(const void *a, const void *b)
{
	const struct frame *left = ((const struct late_frame *)a)->frame;
	const struct frame *right = ((const struct late_frame *)b)->frame;

	return COMPARE(right->delay_ns, left->delay_ns)
		       ?: COMPARE(right->lost, left->lost) ?: COMPARE(frame_duration_ns(right), frame_duration_ns(left))
		       ?: COMPARE(left->start_ns, right->start_ns);
}

static int compare_groups(const void *a, const void *b)
{
	return COMPARE(((const struct frame_group *)b)->delay_ns,
		       ((const struct frame_group *)a)->delay_ns);
}

static GArray *groups_of(const struct frame_report *report)
{
	g_autoptr(GHashTable) places = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	GArray *groups = NEW_ARRAY(struct frame_group);

	for (size_t i = 0; i < report->worst_count && report->worst[i].frame->delay_ns; i++) {
		const struct frame *frame = report->worst[i].frame;
		char *key =
			g_strconcat(frame_cause_name(frame->why->cause), frame->why->culprit, NULL);
		size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, key));

		if (!place)
			place = g_array_append_val(
					groups, (struct frame_group){ .worst = report->worst[i] })
					->len;
		g_hash_table_insert(places, key, GSIZE_TO_POINTER(place));
		g_array_index(groups, struct frame_group, place - 1).count++;
		g_array_index(groups, struct frame_group, place - 1).delay_ns += frame->delay_ns;
	}
	g_array_sort(groups, compare_groups);
	return groups;
}

/* A hit comes with the frame, or during a freeze that goes on. */
static struct late_frame frame_at(const struct frame_report *report, uint64_t ts_ns)
{
	for (size_t i = 0; i < report->worst_count; i++)
		if (report->worst[i].frame->start_ns < ts_ns &&
		    ts_ns <= report->worst[i].frame->end_ns + GAP_PIPELINE_NS / 4)
			return report->worst[i];
	return (struct late_frame){ 0 };
}

void ranking_build(struct frame_report *report)
{
	g_autoptr(GArray) worst = NEW_ARRAY(struct late_frame);

	for (size_t i = 0; i < frame_report_main_count(report); i++)
		for (size_t n = 0; n < report->series[i].count; n++)
			if (report->series[i].frames[n].why)
				g_array_append_val(worst, ((struct late_frame){
								  &report->series[i],
								  &report->series[i].frames[n] }));
	g_array_sort(worst, compare_frames);
	report->worst = g_array_steal(worst, &report->worst_count);

	g_autoptr(GArray) groups = groups_of(report);

	report->groups = g_array_steal(groups, &report->group_count);
	if (report->trigger.reason)
		report->trigger.fired = frame_at(report, report->trigger.ts_ns);
}
