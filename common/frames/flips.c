#include "common/frames/flips.h"

#include <string.h>

#include "common/frames/pace.h"
#include "common/util/macros.h"
#include "common/util/units.h"

#define SHORTEST_REFRESH_NS (2 * NS_PER_MS)
/* The events of one interrupt are closer than this. */
#define ONE_INTERRUPT_NS NS_PER_MS
/* A commit is shown within this, if its display reports vblanks at all. */
#define LONGEST_LATCH_NS (50 * NS_PER_MS)

static void remove_request(struct vblank_requests *requests, size_t index)
{
	memmove(&requests->items[index], &requests->items[index + 1],
		(--requests->count - index) * sizeof(*requests->items));
}

void vblank_requests_add(struct vblank_requests *requests, struct vblank_request request)
{
	if (requests->count == FLIP_MAX_WAITS)
		remove_request(requests, 0);
	requests->items[requests->count++] = request;
}

bool vblank_requests_answer(struct vblank_requests *requests, struct vblank_request delivery)
{
	for (size_t i = 0; i < requests->count; i++) {
		const struct vblank_request *request = &requests->items[i];

		if (request->file == delivery.file && request->crtc == delivery.crtc &&
		    (int32_t)(delivery.sequence - request->sequence) >= 0) {
			remove_request(requests, i);
			return true;
		}
	}
	return false;
}

static size_t display_slots(const struct flip_tracker *tracker)
{
	return MIN(tracker->display_count, FLIP_MAX_DISPLAYS);
}

static void release_held(struct flip_tracker *tracker, struct flip_display *display)
{
	struct shown_flip flip = display->latest;

	for (size_t i = 0; i < display->held_count; i++) {
		flip.ts_ns = display->held[i].ts_ns;
		flip.cookie = display->held[i].cookie;
		flip.sequence = display->held[i].sequence;
		tracker->shown(tracker->context, &flip);
	}
	if (TAKE_VALUE(display->held_count, 0))
		display->paired = 0;
}

/*
 * Xorg waits for vblanks by an ioctl that traces only the delivery. While it also flips, each
 * vblank has two deliveries, and a lone one among those is the wait without the flip. Lone ones are
 * held until pairs return; if none does, the waiting had ended, and they were flips.
 */
static void hand_over(struct flip_tracker *tracker, struct flip_display *display)
{
	struct shown_flip *flip = &display->latest;

	if (!TAKE_VALUE(display->pending, false))
		return;
	flip->refresh_ns = display->variable ? 0 : display->refresh_ns;
	if (display->deliveries > 1) {
		display->held_count = 0;
	} else if (display->paired == UINT8_MAX && display->held_count < FLIP_MAX_HELD) {
		display->held[display->held_count++] =
			(struct held_flip){ flip->ts_ns, flip->cookie, flip->sequence };
		return;
	}
	release_held(tracker, display);
	display->paired = (uint8_t)(display->paired << 1 | (display->deliveries > 1));
	tracker->shown(tracker->context, flip);
}

static struct flip_display *add_display(struct flip_tracker *tracker,
					const struct flip_report *first)
{
	struct flip_display *display = tracker->displays;

	if (tracker->display_count < FLIP_MAX_DISPLAYS) {
		display += tracker->display_count;
	} else {
		for (size_t i = 1; i < FLIP_MAX_DISPLAYS; i++)
			if (tracker->displays[i].seen_ns < display->seen_ns)
				display = &tracker->displays[i];
		hand_over(tracker, display);
		release_held(tracker, display);
	}
	memset(display, 0, offsetof(struct flip_display, held));
	display->held_count = 0;
	display->number = tracker->display_count++;
	display->crtc = first->crtc;
	display->sequence = first->sequence;
	display->driver = first->driver;
	return display;
}

/* How far a sighting is from when the display's counter would have it; UINT64_MAX if it cannot. */
static uint64_t misfit_ns(const struct flip_display *display, const struct flip_report *seen)
{
	const int32_t ticks = (int32_t)(seen->sequence - display->sequence);
	const uint64_t elapsed_ns = minus(seen->ts_ns, display->seen_ns);
	const uint64_t expected_ns = (uint64_t)MAX(ticks, 0) * display->refresh_ns;
	const uint64_t distance_ns = MAX(elapsed_ns, expected_ns) - MIN(elapsed_ns, expected_ns);

	/* An interrupt that came very late has an old number, and the counter then catches up. */
	if (ticks > 1 && display->behind_ns > display->refresh_ns &&
	    is_near(expected_ns, elapsed_ns + display->behind_ns, display->refresh_ns))
		return MIN(distance_ns, display->refresh_ns);
	if (ticks < -1 || ticks > (int64_t)(elapsed_ns / SHORTEST_REFRESH_NS) + 2)
		return UINT64_MAX;
	/* Two cards that started together have like counters, but each has its own beat. */
	if (seen->file && display->file && elapsed_ns < LONGEST_LATCH_NS &&
	    (display->refresh_ns || !ticks) && distance_ns > 2 * ONE_INTERRUPT_NS)
		return UINT64_MAX;
	return distance_ns;
}

/* DRM's events name no card. A file is of one card, and each CRTC has its own run of sequences. */
static struct flip_display *display_of(struct flip_tracker *tracker, const struct flip_report *seen)
{
	struct flip_display *best = NULL;
	uint64_t least_ns = UINT64_MAX;

	for (size_t i = 0; i < display_slots(tracker); i++) {
		struct flip_display *display = &tracker->displays[i];

		if (display->crtc != seen->crtc || display->driver != seen->driver)
			continue;
		if (seen->driver || (seen->file && seen->file == display->file)) {
			best = display;
			break;
		}
		if (misfit_ns(display, seen) < least_ns) {
			least_ns = misfit_ns(display, seen);
			best = display;
		}
	}
	best = best ?: add_display(tracker, seen);
	if (seen->sequence != best->sequence)
		best->behind_ns = minus(minus(seen->ts_ns, best->seen_ns),
					(seen->sequence - best->sequence) * best->refresh_ns);
	best->counts |= seen->sequence != best->sequence;
	best->sequence = seen->sequence;
	best->seen_ns = seen->ts_ns;
	best->file = best->file ?: seen->file;
	return best;
}

/* The refresh is the median of the recent periods. It is variable if many are far from that. */
static void add_period(struct flip_display *display, uint64_t period_ns)
{
	uint64_t sorted[FLIP_PERIODS];
	size_t far = 0;

	display->periods[display->period_count++ % FLIP_PERIODS] = period_ns;

	const size_t count = MIN(display->period_count, FLIP_PERIODS);

	memcpy(sorted, display->periods, sizeof(sorted));
	sort_durations(sorted, count);
	display->refresh_ns = sorted[count / 2];
	for (size_t i = 0; i < count; i++)
		far += !is_near(sorted[i], display->refresh_ns, display->refresh_ns / 8);
	display->variable = far > count / 3 + 1;
}

/*
 * A commit is latched by the next vblank's interrupt, whatever that vblank's own time. A driver's
 * other events only borrow the refresh.
 */
static void latch_commits(struct flip_tracker *tracker, const struct flip_display *refreshed)
{
	for (size_t i = 0; i < display_slots(tracker); i++) {
		struct flip_display *display = &tracker->displays[i];

		if (!display->driver || display->crtc != refreshed->crtc)
			continue;
		display->refresh_ns = refreshed->refresh_ns;
		display->variable = refreshed->variable;
		display->vblank_event_ns = refreshed->vblank_event_ns;
		if (display->pending && display->driver->before_vblank &&
		    refreshed->vblank_event_ns - display->latest_event_ns < LONGEST_LATCH_NS) {
			display->latest.ts_ns = refreshed->vblank_ns;
			display->latest.sequence = refreshed->vblank_sequence;
		}
		hand_over(tracker, display);
	}
}

/*
 * A delivery long after its vblank's event is of an asynchronous flip, which has its own time. One
 * between the vblank and that event is of the same interrupt, however long that was held up.
 */
static void take_vblank_time(struct flip_display *display)
{
	const uint64_t delivered_ns = display->latest_event_ns;

	if (display->precise && display->vblank_sequence == display->latest.sequence &&
	    (is_near(delivered_ns, display->vblank_event_ns, 2 * ONE_INTERRUPT_NS) ||
	     (display->vblank_ns <= delivered_ns && delivered_ns <= display->vblank_event_ns)))
		display->latest.ts_ns = display->vblank_ns;
}

void flip_tracker_vblank(struct flip_tracker *tracker, uint32_t crtc, uint32_t sequence,
			 uint64_t event_ns, uint64_t precise_ns)
{
	const struct flip_report seen = { .ts_ns = event_ns, .crtc = crtc, .sequence = sequence };
	struct flip_display *display = display_of(tracker, &seen);
	const int32_t ticks = (int32_t)(sequence - display->vblank_sequence);
	const uint64_t ts_ns = precise_ns ?: event_ns;

	if (display->vblank_ns && ticks > 0 && ts_ns > display->vblank_ns)
		add_period(display, (ts_ns - display->vblank_ns) / (uint32_t)ticks);
	display->vblank_sequence = sequence;
	display->vblank_ns = ts_ns;
	display->vblank_event_ns = event_ns;
	display->precise = precise_ns;
	if (sequence == display->latest.sequence)
		take_vblank_time(display);
	else
		hand_over(tracker, display);
	latch_commits(tracker, display);
}

/* Whether a report is of the same picture as the one before. Some drivers count no vblanks. */
static bool repeats(const struct flip_display *display, const struct flip_report *report)
{
	return display->deliveries && !report->driver &&
	       report->sequence == display->latest.sequence &&
	       report->ts_ns - display->latest_event_ns <
		       (display->counts ? LONGEST_LATCH_NS : ONE_INTERRUPT_NS);
}

/* Whether the display's latest commit still waits for the vblank that will show it. */
static bool awaits_vblank(const struct flip_display *display, uint64_t now_ns)
{
	return display->driver && display->driver->before_vblank && display->refresh_ns &&
	       now_ns - display->vblank_event_ns < display->refresh_ns;
}

void flip_tracker_report(struct flip_tracker *tracker, const struct flip_report *report)
{
	struct flip_display *display = display_of(tracker, report);

	if (repeats(display, report)) {
		/* Flips that tear come at any time; only a wait shares the interrupt. */
		display->deliveries += report->ts_ns - display->latest_event_ns < ONE_INTERRUPT_NS;
		return;
	}
	if (report->driver && (!tracker->driver || report->driver < tracker->driver)) {
		tracker->driver = report->driver;
		tracker->driver_events = 0;
	}
	tracker->deliveries += !report->driver;
	tracker->driver_events += report->driver && report->driver == tracker->driver;
	/* Of several commits before one vblank, the last is shown. */
	if (!awaits_vblank(display, report->ts_ns))
		hand_over(tracker, display);
	display->latest = (struct shown_flip){
		.ts_ns = report->ts_ns,
		.cookie = report->cookie,
		.display = display->number,
		.crtc = report->crtc,
		.sequence = report->sequence,
		.driver = report->driver,
	};
	display->latest_event_ns = report->ts_ns;
	display->deliveries = 1;
	display->pending = true;
	take_vblank_time(display);
}

void flip_tracker_flush(struct flip_tracker *tracker, uint64_t until_ns)
{
	for (size_t i = 0; i < display_slots(tracker); i++) {
		struct flip_display *display = &tracker->displays[i];

		if (display->latest_event_ns >= until_ns)
			continue;
		if (!awaits_vblank(display, display->latest_event_ns))
			hand_over(tracker, display);
		release_held(tracker, display);
	}
}

const struct flip_event *flip_tracker_source(const struct flip_tracker *tracker)
{
	return tracker->deliveries < tracker->driver_events / 2 ? tracker->driver : NULL;
}
