#include "client/save/download.h"

#include "client/save/live_line.h"
#include "client/util/program.h"
#include "common/util/units.h"

enum {
	REDRAW_MS = 200
};

struct progress {
	struct destination *destination;
	uint64_t total; /* 0 if unknown */
	int64_t next_ms;
};

static int receive(void *context, const void *data, size_t size, struct error *err)
{
	struct progress *progress = context;
	uint64_t done = progress->destination->received + size;

	if (now_ms() >= progress->next_ms) {
		progress->next_ms = now_ms() + REDRAW_MS;
		if (done <= progress->total)
			live_line_show("Saving: %s of %s (%d%%)", format_size(done).text,
				       format_size(progress->total).text,
				       (int)(done * 100 / MAX(progress->total, 1)));
		else
			live_line_show("Saving: %s", format_size(done).text);
	}
	return destination_write(progress->destination, data, size, err);
}

int download(struct session *session, const char *name, const struct fetch_limits *limits,
	     struct destination *destination, struct summary *summary, struct error *err)
{
	static const char *const copied[] = { "start_ns", "end_ns",  "events",
					      "lost",     "evicted", "gaps" };
	CLEANUP(json_object_putp) json_object *report = NULL, *warnings = NULL;

	if (tracer_fetch(session, name, limits, &report, err) < 0)
		return error_result(err);

	struct progress progress = { destination, field_number(report, "size"),
				     summary->quiet ? INT64_MAX : 0 };
	int result = session_receive(session, receive, &progress, &warnings, err)
			     ?: destination_commit(destination, err);

	live_line_clear();
	if (result < 0)
		return result;
	json_set_text(summary->fields, "name", name);
	for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
		summary_copy(summary, report, copied[i]);
	summary_warn_each(summary, "not recorded: ", json_object_object_get(report, "gaps"));
	summary_warn_each(summary, "", warnings);
	return 0;
}
