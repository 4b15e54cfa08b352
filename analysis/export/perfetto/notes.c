/* States the clock, the coverage and the losses exactly, in packets that Perfetto passes over. */
#include "analysis/read/notes.h"

#include "analysis/export/perfetto/internal.h"
#include "analysis/read/gap.h"

static void write_note(void *perfetto, const char *note)
{
	struct proto *packet = packet_begin_untimed(perfetto);
	const size_t start = proto_begin(packet, PACKET_RINGTAP_NOTE);

	proto_string(packet, NOTE_TEXT, note);
	proto_end(packet, start);
	perfetto_packet_end(perfetto);
}

/* The kernel's events are read back into one buffer. */
static void write_gap(struct perfetto *perfetto, struct gap gap)
{
	static const char *const apart[] = { "ringtap", "markers", "samples", NULL };

	gap.start_ns = gap.start_ns ? perfetto_time(perfetto, gap.start_ns) : 0;
	gap.end_ns = gap.end_ns == UINT64_MAX ? UINT64_MAX : perfetto_time(perfetto, gap.end_ns);
	gap.buffer = g_strv_contains(apart, gap.buffer) ? gap.buffer : "";
	write_note(perfetto, gap_line(&gap).text);
}

void notes_write_header(struct perfetto *perfetto)
{
	struct trace_summary summary = *perfetto->summary;
	struct trace_info info = *perfetto->info;
	struct gap gap;

	info.offset_ns += perfetto->to_boot_ns;
	notes_write(&info, write_note, perfetto);
	summary.covered_start_ns = perfetto_time(perfetto, summary.covered_start_ns);
	summary.covered_end_ns = perfetto_time(perfetto, summary.covered_end_ns);
	write_note(perfetto, trace_summary_line(&summary).text);
	for (size_t position = 0; trace_next_gap(perfetto->trace, &position, &gap);)
		write_gap(perfetto, gap);
}

void notes_write_loss(struct perfetto *perfetto)
{
	const struct event *event = perfetto->event;

	write_gap(perfetto, (struct gap){ event->loss_start_ns, event->ts_ns, (int32_t)event->cpu,
					  perfetto->info->buffers[event->buffer], event->lost,
					  .reason = GAP_OVERFLOW });
}
