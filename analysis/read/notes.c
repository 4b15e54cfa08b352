#include "analysis/read/notes.h"

#include <inttypes.h>

#include "analysis/read/cursor.h"
#include "common/util/scan.h"

void notes_write(const struct trace_info *info, void (*write)(void *context, const char *note),
		 void *context)
{
	g_autofree char *clock =
		g_strdup_printf(NOTE_CLOCK "%s offset_ns=%" PRId64, info->clock, info->offset_ns);
	g_autofree char *uname = g_strconcat(NOTE_UNAME, info->uname, NULL);

	if (*info->clock || info->offset_ns)
		write(context, clock);
	if (info->filter_stated)
		write(context, NOTE_FILTER);
	if (*info->uname)
		write(context, uname);
}

void trace_read_note(struct trace *trace, struct span note)
{
	uint64_t number;

	if (scan_literal(&note, NOTE_CLOCK)) {
		trace->info.clock = trace_intern(trace, scan_until(&note, ' '));
		if (scan_literal(&note, "offset_ns=") && scan_integer(&note, 10, &number))
			trace->info.offset_ns = (int64_t)number;
	} else if (scan_literal(&note, NOTE_CHROME_OFFSET)) {
		if (scan_integer(&note, 10, &number))
			trace->info.chrome_offset_ns = (int64_t)number;
	} else if (scan_literal(&note, NOTE_UNAME)) {
		trace->info.uname = trace_intern(trace, note);
	} else if (span_starts_with(note, NOTE_FILTER)) {
		trace->info.filter_stated = true;
	} else if (!trace_read_gap_line(trace, note)) {
		coverage_parse(&trace->coverage, note);
	}
}
