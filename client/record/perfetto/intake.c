#include "client/record/perfetto/intake.h"

#include <errno.h>
#include <inttypes.h>

#include "client/link/keeping.h"

static int take(void *context, const void *data, size_t size, struct error *err)
{
	struct intake *intake = context;
	struct destination *destination = intake->destination;

	if (inspection_feed(&intake->inspection, data, size, err) < 0)
		return error_result(err);
	if (intake->alone)
		return destination_write(destination, data, size, err);
	if (!destination->merge.path && destination_open_merge(destination, err) < 0)
		return error_result(err);
	return output_file_write(&destination->merge, data, size, err);
}

struct sink intake_sink(struct intake *intake)
{
	return (struct sink){ take, intake };
}

int intake_finish(struct intake *intake, struct summary *summary, struct error *err)
{
	const struct inspection *seen = &intake->inspection;
	struct output_file *merge = &intake->destination->merge;

	if (pftrace_check(&seen->reader, seen->size, err) < 0)
		summary_warn(summary, "Perfetto's trace %s", err->message);
	if (seen->overwritten_chunks || seen->discarded_chunks)
		summary_warn(summary,
			     "Perfetto's buffer was full and dropped the %s data; give a larger -b",
			     seen->overwritten_chunks ? "oldest" : "newest");
	if (seen->producer_gaps || seen->kernel_gaps)
		summary_warn(summary, "Perfetto's sources lost data %" PRIu64 " times",
			     seen->producer_gaps + seen->kernel_gaps);
	if (seen->reader.size == 0)
		output_file_deinit(merge);
	if (merge->path && ftruncate(merge->fd, (off_t)seen->reader.size) < 0)
		return error_errno(err, "cannot write '%s'", merge->path);
	return 0;
}

void intake_deinit(struct intake *intake)
{
	inspection_deinit(&intake->inspection);
}

int intake_fetch_kept(struct session *session, const char *name, bool alone,
		      struct destination *destination, struct summary *summary, struct error *err)
{
	CLEANUP(intake_deinit) struct intake intake = { destination, .alone = alone };
	const struct inspection *seen = &intake.inspection;

	if (keeping_fetch(session, name, intake_sink(&intake), err) < 0)
		return error_result(err);
	if (alone && seen->reader.size == 0)
		return error_set(err, ENODATA, "nothing can be read of what Perfetto recorded");
	summary_count_packets(summary, "track_events", seen->track_events, NULL);
	summary_count_packets(summary, "gpu_counters", seen->gpu_events, NULL);
	return intake_finish(&intake, summary, err);
}
