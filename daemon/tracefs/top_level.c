#include "daemon/tracefs/top_level.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/inotify.h>
#include <tracefs.h>

#include "common/util/units.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"

#define SAVED_FILE "top-level"
#define OUR_CLOCK "mono"

/* A smaller buffer, such as the two pages that Perfetto leaves, would lose bursts of markers. */
enum {
	OUR_RING_KIB = 1024,
	MAX_ROUNDING_KIB = 64, /* the kernel makes whole pages of it */
};

struct settings {
	char clock[32];
	int64_t tracing_on, markers, buffer_percent;
	int64_t ring_kib; /* -1 if the CPUs differ */
};

int top_level_file_watch(int inotify, const char *file, uint32_t mask)
{
	char *path = tracefs_get_tracing_file(file);
	const int watch = path ? inotify_add_watch(inotify, path, mask) : -1;

	tracefs_put_tracing_file(path);
	return watch;
}

int top_level_init(struct top_level *top, int run_dir, struct error *err)
{
	static const char *const controls[] = { "tracing_on", "trace_clock",   "buffer_size_kb",
						"set_event",  "events/enable", "trace" };

	*top = (struct top_level){ .run_dir = run_dir, .lock = -1, .changes = -1 };
	if (instance_open(&top->instance, NULL, err) < 0)
		return error_result(err);
	top->lock = openat(top->instance.dir, "tracing_on", O_RDONLY | O_CLOEXEC);
	top->changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (top->lock < 0 || top->changes < 0)
		return error_errno(err, "watching the top-level trace buffer");
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		top_level_file_watch(top->changes, controls[i], IN_MODIFY);
	/* While we read the buffer the kernel refuses a new tracer, which leaves only the close. */
	top_level_file_watch(top->changes, "current_tracer", IN_MODIFY | IN_CLOSE_WRITE);
	top->pipe_watch = top_level_file_watch(top->changes, "trace_pipe", IN_OPEN | IN_CLOSE);
	return 0;
}

void top_level_deinit(struct top_level *top)
{
	closep(&top->changes);
	closep(&top->lock);
	instance_close(&top->instance);
}

bool top_level_was_touched(struct top_level *top)
{
	struct inotify_event change; /* watches on files give no names */
	bool any = false;

	while (read(top->changes, &change, sizeof(change)) == sizeof(change)) {
		any = true;
		if (change.wd == top->pipe_watch && (change.mask & IN_OPEN))
			top->pipe_readers++;
		else if (change.wd == top->pipe_watch && top->pipe_readers)
			top->pipe_readers--;
	}
	return any;
}

static bool holds_events(const struct instance *instance)
{
	struct page_layout layout;
	struct error ignored;
	uint32_t cpus = 0;

	instance_shape(instance, &layout, &cpus, &ignored);
	for (uint32_t cpu = 0; cpu < cpus; cpu++)
		if (instance_ring_stats(instance, cpu).entries)
			return true;
	return false;
}

bool top_level_in_use(const struct top_level *top)
{
	const struct instance *instance = &top->instance;
	char text[32];

	if (top->pipe_readers ||
	    file_read_short(instance->dir, "set_event", text, sizeof(text)) > 0)
		return true;
	if (file_read_short(instance->dir, "current_tracer", text, sizeof(text)) > 0 &&
	    strcmp(text, "nop\n") != 0)
		return true;
	return instance_read_number(instance, "tracing_on") == 0 && holds_events(instance);
}

static struct settings current_settings(const struct instance *instance)
{
	struct settings settings = {
		.tracing_on = instance_read_number(instance, "tracing_on"),
		.markers = instance_read_number(instance, "options/markers"),
		.buffer_percent = instance_read_number(instance, "buffer_percent"),
		.ring_kib = instance_read_number(instance, "buffer_size_kb"),
	};
	char clocks[256];

	file_read_short(instance->dir, "trace_clock", clocks, sizeof(clocks));
	sscanf(strchrnul(clocks, '['), "[%31[^]]", settings.clock);
	return settings;
}

static bool load_saved(int run_dir, struct settings *saved)
{
	CLEANUP(closep) int fd = openat(run_dir, SAVED_FILE, O_RDONLY | O_CLOEXEC);

	return fd >= 0 && pread_all(fd, saved, sizeof(*saved), 0) == 0 &&
	       memchr(saved->clock, '\0', sizeof(saved->clock));
}

bool top_level_needs_restoring(int run_dir)
{
	struct settings saved;

	return load_saved(run_dir, &saved);
}

static bool has_small_rings(const struct settings *settings)
{
	return settings->ring_kib >= 0 && settings->ring_kib < OUR_RING_KIB;
}

static int apply_ours(const struct instance *instance, const struct settings *now,
		      struct error *err)
{
	if ((strcmp(now->clock, OUR_CLOCK) != 0 &&
	     instance_write(instance, "trace_clock", err, OUR_CLOCK) < 0) ||
	    (has_small_rings(now) && instance_resize(instance, OUR_RING_KIB * KIB, err) < 0) ||
	    (now->markers == 0 && instance_write(instance, "options/markers", err, "1") < 0))
		return error_result(err);
	return now->tracing_on ? 0 : instance_write(instance, "tracing_on", err, "1");
}

int top_level_claim(struct top_level *top, struct error *err)
{
	struct settings now, saved;
	bool had_saved;

	if (top_level_in_use(top) || flock(top->lock, LOCK_EX | LOCK_NB) < 0)
		return error_set(err, EBUSY, "another tracer is using the top-level buffer");
	top->claimed = true;
	now = current_settings(&top->instance);
	had_saved = load_saved(top->run_dir, &saved);
	if ((!had_saved && file_replace(top->run_dir, SAVED_FILE, &now, sizeof(now), err) < 0) ||
	    apply_ours(&top->instance, &now, err) < 0) {
		top_level_restore(top);
		return error_result(err);
	}
	top_level_was_touched(top); /* by us */
	return 0;
}

static void put_back(const struct instance *instance, const char *file, int64_t now, int64_t saved)
{
	struct error err;

	if (now != saved && saved >= 0 &&
	    instance_write(instance, file, &err, "%d", (int)saved) < 0)
		log_warning("%s", err.message);
}

void top_level_restore(struct top_level *top)
{
	const struct instance *instance = &top->instance;
	const struct settings now = current_settings(instance);
	const bool was_touched = top_level_was_touched(top);
	struct settings saved;
	struct error err;

	if (flock(top->lock, LOCK_EX | LOCK_NB) == 0 && load_saved(top->run_dir, &saved)) {
		if (top->claimed || now.buffer_percent == 0)
			put_back(instance, "buffer_percent", now.buffer_percent,
				 saved.buffer_percent);
		/* A tracer that is just setting up has not enabled its events yet. */
		if (!was_touched && !top_level_in_use(top)) {
			if (now.tracing_on == 1)
				put_back(instance, "tracing_on", 1, saved.tracing_on);
			if (now.markers == 1)
				put_back(instance, "options/markers", 1, saved.markers);
			if (has_small_rings(&saved) && now.ring_kib >= OUR_RING_KIB &&
			    now.ring_kib <= OUR_RING_KIB + MAX_ROUNDING_KIB)
				put_back(instance, "buffer_size_kb", now.ring_kib, saved.ring_kib);
			if (strcmp(now.clock, OUR_CLOCK) == 0 &&
			    strcmp(saved.clock, OUR_CLOCK) != 0 &&
			    instance_write(instance, "trace_clock", &err, "%s", saved.clock) < 0)
				log_warning("%s", err.message);
			unlinkat(top->run_dir, SAVED_FILE, 0);
			top_level_was_touched(top); /* by us */
		}
	}
	flock(top->lock, LOCK_UN);
	top->claimed = false;
}
