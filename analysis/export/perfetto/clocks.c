/*
 * Perfetto has no name for ftrace's `mono` clock, so every time is written as CLOCK_BOOTTIME. That
 * is ahead by the time spent suspended, which the daemon's snapshots tell. A trace without
 * snapshots keeps its times, unless it is merged with one that has them.
 */
#include "analysis/export/perfetto/internal.h"
#include "common/util/units.h"

/* The clocks of a snapshot are read in turn. A smaller difference than this is no suspend. */
#define READING_NOISE_NS ((int64_t)NS_PER_MS)

static const struct {
	enum builtin_clock id;
	const char *trace_clock, *field;
} clocks[] = {
	{ BUILTIN_BOOT, "boot", "boot_ns" },
	{ BUILTIN_MONO, "mono", "mono_ns" },
	{ BUILTIN_MONO_RAW, "mono_raw", "mono_raw_ns" },
	{ BUILTIN_REALTIME, NULL, "realtime_ns" },
};

/* An index into `clocks`, or -1 for a clock that only ftrace has. */
static int own_clock(const struct perfetto *perfetto)
{
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
		if (g_strcmp0(clocks[i].trace_clock, perfetto->info->clock) == 0)
			return i;
	return -1;
}

static int64_t shift_at_snapshot(const struct perfetto *perfetto)
{
	const int own = own_clock(perfetto);
	const uint64_t own_ns = own >= 0 ? perfetto_field(perfetto, clocks[own].field)
					 : perfetto->event->ts_ns - perfetto->info->offset_ns;

	return perfetto_field(perfetto, "boot_ns") - own_ns - perfetto->info->offset_ns;
}

static void shift_to(struct perfetto *perfetto, int64_t to_boot_ns)
{
	const int64_t change_ns = (uint64_t)to_boot_ns - (uint64_t)perfetto->to_boot_ns;

	if (change_ns >= READING_NOISE_NS || change_ns <= -READING_NOISE_NS)
		perfetto->to_boot_ns = to_boot_ns;
}

/* Takes the shift from the last snapshot before the window, or else the first. */
static int find_first_shift(struct perfetto *perfetto, const struct event_type *snapshot,
			    struct error *err)
{
	const struct window window = trace_window(perfetto->trace);
	bool found = false;
	int result;

	trace_set_window(perfetto->trace, WINDOW_ALL);
	while ((result = trace_next(perfetto->trace, &perfetto->event, err)) > 0) {
		if (found && perfetto->event->ts_ns > window.from_ns)
			break;
		if (perfetto->event->type == snapshot) {
			shift_to(perfetto, shift_at_snapshot(perfetto));
			found = true;
		}
	}
	perfetto->event = NULL;
	trace_set_window(perfetto->trace, window);
	return MIN(result, 0);
}

static void write_clock(struct proto *packet, enum builtin_clock id, uint64_t ns)
{
	const size_t clock = proto_begin(packet, SNAPSHOT_CLOCK);

	proto_int(packet, SNAPSHOT_CLOCK_ID, id);
	proto_int(packet, SNAPSHOT_CLOCK_TIME, ns);
	proto_end(packet, clock);
}

/* All that is known without snapshots: the trace's own clock, and what --date recorded. */
static void write_assumed_snapshot(struct perfetto *perfetto)
{
	const int64_t year_2000_ns = 946684800 * NS_PER_S;
	struct proto *packet = packet_begin_untimed(perfetto);
	const size_t snapshot = proto_begin(packet, PACKET_CLOCK_SNAPSHOT);
	const int own = own_clock(perfetto);

	write_clock(packet, BUILTIN_BOOT, 0);
	if (own >= 0 && clocks[own].id != BUILTIN_BOOT)
		write_clock(packet, clocks[own].id, 0);
	if (perfetto->info->offset_ns > year_2000_ns)
		write_clock(packet, BUILTIN_REALTIME, perfetto->info->offset_ns);
	proto_int(packet, SNAPSHOT_PRIMARY, BUILTIN_BOOT);
	proto_end(packet, snapshot);
	perfetto_packet_end(perfetto);
}

int clocks_begin(struct perfetto *perfetto, struct error *err)
{
	const struct event_type *snapshot = trace_own_type(perfetto->trace, RINGTAP_CLOCK_SNAPSHOT);
	const int own = own_clock(perfetto);
	/* Chrome's JSON is on the monotonic clock, and ftrace's `local` is nearest to that. */
	const uint64_t own_ns =
		other_trace_clock(&perfetto->other, own >= 0 ? clocks[own].id : BUILTIN_MONO);
	const uint64_t boot_ns = other_trace_clock(&perfetto->other, BUILTIN_BOOT);

	perfetto->to_boot_ns = -(uint64_t)perfetto->info->offset_ns;
	if (snapshot)
		return find_first_shift(perfetto, snapshot, err);
	if (own_ns && boot_ns)
		perfetto->to_boot_ns = boot_ns - own_ns - perfetto->info->offset_ns;
	else if (!perfetto->other.snapshot.length)
		write_assumed_snapshot(perfetto);
	return 0;
}

void clocks_write_snapshot(struct perfetto *perfetto)
{
	const int64_t to_boot_ns = shift_at_snapshot(perfetto);
	struct proto *packet;
	size_t snapshot;

	/* Never back, which would reorder events. */
	if (to_boot_ns > perfetto->to_boot_ns)
		shift_to(perfetto, to_boot_ns);
	/* Perfetto wants the snapshots of a file in order, which two series would not be. */
	if (perfetto->other.snapshot.length)
		return;

	packet = packet_begin_untimed(perfetto);
	snapshot = proto_begin(packet, PACKET_CLOCK_SNAPSHOT);
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
		write_clock(packet, clocks[i].id, perfetto_field(perfetto, clocks[i].field));
	proto_int(packet, SNAPSHOT_PRIMARY, BUILTIN_BOOT);
	proto_end(packet, snapshot);
	perfetto_packet_end(perfetto);
}
