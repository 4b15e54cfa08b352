/* Decides which hits are saved, and when. */
#include <errno.h>

#include "common/util/units.h"
#include "daemon/capture/quota.h"
#include "daemon/capture/save.h"
#include "daemon/util/timer.h"

/* However long a freeze lasts, the save has what led up to it. */
static uint64_t interval_start_ns(const struct capture *capture)
{
	const struct manifest *manifest = &capture->manifest;
	const uint64_t before_ns = manifest->options.before_ms * NS_PER_MS;
	const uint64_t lead_ns = MAX(before_ns, manifest->hit_length_ns + before_ns / 2);

	return manifest->hit_ns - MIN(lead_ns, manifest->hit_ns);
}

static uint64_t interval_end_ns(const struct capture *capture)
{
	return capture->manifest.hit_ns + capture->manifest.options.after_ms * NS_PER_MS;
}

bool capture_is_saving(const struct capture *capture)
{
	return capture->trigger.due || capture->trigger.armed_ns == UINT64_MAX;
}

static uint64_t now_of(const struct capture *capture)
{
	return capture_is_running(capture) ? trace_clock_now(&capture->sources.context.clock) : 0;
}

void capture_save_now(struct capture *capture)
{
	struct trigger_state *trigger = &capture->trigger;

	if (!trigger->due)
		return;
	timer_free(TAKE(trigger->due));
	/* Taking the snapshot drains the watch, whose hits must not begin another save. */
	trigger->armed_ns = UINT64_MAX;
	trigger->began_ns = MIN(trigger->began_ns, now_of(capture));
	save_start(capture,
		   (struct interval){ interval_start_ns(capture), interval_end_ns(capture) });
}

static void on_due(int fd UNUSED, short what UNUSED, void *argument)
{
	struct capture *capture = argument;
	const uint64_t now_ns = capture_is_running(capture)
					? trace_clock_now(&capture->sources.context.clock)
					: UINT64_MAX;

	if (now_ns < interval_end_ns(capture))
		timer_start(capture->trigger.due,
			    (interval_end_ns(capture) - now_ns) / NS_PER_MS + 1);
	else
		capture_save_now(capture);
}

int capture_await_save(struct capture *capture, struct error *err)
{
	struct trigger_state *trigger = &capture->trigger;

	trigger->due = evtimer_new(capture->registry->loop, on_due, capture);
	if (!trigger->due)
		return error_set(err, ENOMEM, "out of memory for a save");
	trigger->quota_bytes = capture->manifest.options.saved_bytes;
	trigger->cooled_ns =
		interval_end_ns(capture) + capture->manifest.options.cooldown_ms * NS_PER_MS;
	return timer_start(trigger->due, 0);
}

/* A freeze that goes on is offered again and again. */
static void count_skipped(struct capture *capture, const struct hit *hit)
{
	capture->manifest.skipped_hits +=
		TAKE_VALUE(capture->trigger.skipped_onset_ns, hit->onset_ns) != hit->onset_ns;
}

int capture_hit(struct capture *capture, const struct hit *hit, struct error *err)
{
	struct trigger_state *trigger = &capture->trigger;
	struct manifest *manifest = &capture->manifest;
	const uint64_t history_ns = manifest->options.min_history_ms * NS_PER_MS;
	const uint64_t ts = hit->ts_ns;

	if (manifest->state >= CAPTURE_STOPPED || ts > manifest->interval.end_ns)
		return error_set(err, EAGAIN, "the capture '%s' is not running", capture->name);
	if (trigger->due && ts <= interval_end_ns(capture)) {
		/* Hits are found CPU by CPU, and late frames last, so this may be the earlier. */
		if (ts >= trigger->armed_ns && hit->onset_ns < manifest->hit_ns)
			manifest->hit_length_ns =
				MAX(manifest->hit_length_ns, manifest->hit_ns - hit->onset_ns);
		return 0;
	}

	const bool is_ignored = ts < trigger->cooled_ns ||
				(hit->onset_ns >= trigger->began_ns && ts < trigger->armed_ns) ||
				(capture_is_saving(capture) && trigger->next.ts_ns);

	if (ts < manifest->interval.start_ns + history_ns || is_ignored)
		count_skipped(capture, hit);
	if (ts < manifest->interval.start_ns + history_ns)
		return error_set(err, EAGAIN, "'%s' has not yet recorded its minimum history of %s",
				 capture->name, format_time_ns(history_ns).text);
	if (is_ignored)
		return error_set(err, EAGAIN, "'%s' is cooling down after a save; try again later",
				 capture->name);
	if (capture_is_saving(capture)) {
		trigger->next.ts_ns = ts;
		trigger->next.onset_ns = hit->onset_ns;
		snprintf(trigger->next.reason, sizeof(trigger->next.reason), "%s", hit->reason);
		return 0;
	}
	if (quota_check_save(capture, err) < 0) {
		save_report_failure(capture, err);
		return error_result(err);
	}
	/* The writing for a hit that had to wait counts as part of the one before. */
	if (ts >= trigger->armed_ns)
		trigger->began_ns = UINT64_MAX;
	manifest->hit_ns = ts;
	manifest->hit_length_ns = ts - hit->onset_ns;
	reason_set(manifest->hit, "", hit->reason);
	capture_try_writing_manifest(capture);
	return capture_await_save(capture, err);
}

void capture_rearm(struct capture *capture)
{
	struct trigger_state *trigger = &capture->trigger;
	const struct hit next = { TAKE_VALUE(trigger->next.ts_ns, 0), trigger->next.onset_ns,
				  trigger->next.reason };
	struct error ignored;

	capture->manifest.hit_ns = 0;
	trigger->armed_ns = now_of(capture);
	if (next.ts_ns && capture_hit(capture, &next, &ignored) == -EAGAIN)
		count_skipped(capture, &next);
}
