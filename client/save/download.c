#include "client/save/download.h"

#include <errno.h>
#include <string.h>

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
	CLEANUP(string_list_clear) struct string_list warnings = { 0 };
	struct fetch_limits asked = *limits;

	asked.redact = destination->redact;
	if (tracer_fetch(session, name, &asked, &summary->fetched, err) < 0)
		return error_result(err);

	struct progress progress = { destination, summary->fetched.size,
				     summary->quiet ? INT64_MAX : 0 };
	int result = session_receive(session, (struct sink){ receive, &progress }, &warnings, err)
			     ?: destination_commit(destination, err);

	live_line_clear();
	if (result < 0)
		return result;
	summary->name = strdup(name);
	summary_warn_each(summary, "not recorded: ", &summary->fetched.gaps);
	summary_warn_each(summary, "", &warnings);
	return summary->name ? 0 : error_set(err, ENOMEM, "out of memory");
}
