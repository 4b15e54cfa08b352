#include "daemon/tracefs/instance.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <tracefs.h>

#include "common/trace/event_format.h"
#include "common/util/units.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"

#define COPY_MARKERS "options/copy_trace_marker"

/* A new instance has 1.4 MB for each CPU, unless the kernel was booted with another size. */
#define MAX_USUAL_RING_BYTES (2 * MIB)

static bool have_tracefs;

static bool find_tracefs(bool may_mount)
{
	const char *path = NULL;

	/* Once it has been told the place, the library no longer tries to mount. */
	if (!have_tracefs && tracefs_tracing_dir_is_mounted(may_mount, &path) >= 0 && path)
		have_tracefs = tracefs_set_tracing_dir((char *)path) == 0;
	return have_tracefs;
}

void tracefs_prepare(const char *path)
{
	if (path)
		have_tracefs = tracefs_set_tracing_dir((char *)path) == 0;
	else if (!find_tracefs(false))
		find_tracefs(true);
}

static int explain(const char *action, const char *name, struct error *err)
{
	const int code = errno;

	if (code == EACCES || code == EPERM || code == EROFS)
		return error_set(
			err, EACCES,
			"no permission to %s %s: %s; ringtapd must run as root or as its "
			"installed service, with tracefs writable and the kernel not locked down",
			action, name, strerror(code));
	return error_errno(err, "cannot %s %s", action, name);
}

static int open_top(struct error *err)
{
	CLEANUP(closep) int dir = -1;

	if (find_tracefs(false))
		dir = directory_open(AT_FDCWD, tracefs_tracing_dir());
	else
		errno = ENOENT;
	if (dir >= 0 && file_exists(dir, "trace_marker"))
		return TAKE_FD(dir);
	if (errno != ENOENT)
		return explain("use", tracefs_tracing_dir(), err);
	return error_set(err, ENODEV,
			 "tracefs is not mounted, or this kernel has none; as root, run: "
			 "mount -t tracefs tracefs /sys/kernel/tracing");
}

int instance_open(struct instance *instance, const char *name, struct error *err)
{
	CLEANUP(closep) int top = open_top(err);
	char path[PATH_MAX];

	*instance = INSTANCE_INIT;
	if (top < 0)
		return top;
	snprintf(instance->name, sizeof(instance->name), "%s", name ?: "tracefs");
	if (!name) {
		instance->dir = TAKE_FD(top);
		return 0;
	}
	snprintf(path, sizeof(path), "instances/%s", name);
	instance->dir = directory_open(top, path);
	if (instance->dir >= 0)
		instance->handle = tracefs_instance_alloc(NULL, name);
	if (instance->handle)
		return 0;
	explain("open the trace instance", name, err);
	instance_close(instance);
	return error_result(err);
}

void instance_close(struct instance *instance)
{
	closep(&instance->dir);
	tracefs_instance_free(TAKE(instance->handle));
}

int instance_write(const struct instance *instance, const char *file, struct error *err,
		   const char *format, ...)
{
	char text[4096], what[PATH_MAX];
	va_list args;
	int code;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (tracefs_instance_file_write(instance->handle, file, text) >= 0)
		return 0;
	code = errno;
	snprintf(what, sizeof(what), "%s of %s", file, instance->name);
	errno = code;
	return explain("set", what, err);
}

int64_t instance_read_number(const struct instance *instance, const char *file)
{
	char text[64], *end;
	int64_t number;

	file_read_short(instance->dir, file, text, sizeof(text));
	number = strtoll(text, &end, 10);
	return end == text ? -1 : number;
}

bool instance_has(const struct instance *instance, const char *file)
{
	return file_exists(instance->dir, file);
}

int instance_resize(const struct instance *instance, uint64_t ring_bytes, struct error *err)
{
	if (instance_write(instance, "buffer_size_kb", err, "%" PRIu64, howmany(ring_bytes, KIB)) ==
	    0)
		return 0;
	if (err->code == ENOMEM)
		return error_set(
			err, EDQUOT,
			"the kernel has no memory for rings of %s for each CPU; ask for less",
			format_size(ring_bytes).text);
	return error_result(err);
}

static int set_subbuffer(const struct instance *instance, uint64_t bytes, struct error *err)
{
	const char *const file = "buffer_subbuf_size_kb";
	const int64_t kib = instance_read_number(instance, file);

	if (bytes == 0 || bytes == (kib < 0 ? (uint64_t)getpagesize() : kib * KIB))
		return 0;
	if (kib < 0)
		return error_set(err, ENOTSUP, "this kernel's ring pages are always %s",
				 format_size(getpagesize()).text);
	if (bytes < (uint64_t)getpagesize())
		return error_set(err, EINVAL,
				 "a ring's pages cannot be smaller than the system's, %s",
				 format_size(getpagesize()).text);
	return instance_write(instance, file, err, "%" PRIu64, bytes / KIB);
}

/*
 * Until its first use the top-level buffer is two pages. Before Linux 6.7, an event in any instance
 * counts as that use, and grows it for good. Setting the size that it has prevents that, so that it
 * can be given back at that size after it has carried markers.
 */
static void keep_top_level_small(void)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	char text[64];
	struct error err;

	if (instance_open(&top, NULL, &err) < 0 || instance_can_copy_markers(&top))
		return;
	file_read_short(top.dir, "buffer_size_kb", text, sizeof(text));
	if (strstr(text, "(expanded:") &&
	    instance_write(&top, "buffer_size_kb", &err, "%.*s", (int)strcspn(text, " "), text) < 0)
		log_warning("%s", err.message);
}

static bool has_clock(const struct instance *instance, const char *clock)
{
	char clocks[256], chosen[64];

	file_read_short(instance->dir, "trace_clock", clocks, sizeof(clocks));
	snprintf(chosen, sizeof(chosen), "[%s]", clock);
	return strstr(clocks, chosen);
}

static int size_rings(const struct instance *instance, const struct instance_settings *settings,
		      struct error *err)
{
	const int64_t kib = instance_read_number(instance, "buffer_size_kb");
	const uint64_t bytes = MAX(kib, 0) * KIB;

	if (bytes >= settings->ring_bytes &&
	    bytes <= MIN(settings->most_bytes, MAX_USUAL_RING_BYTES))
		return 0;
	return instance_resize(instance, settings->ring_bytes, err);
}

static int configure(const struct instance *instance, const struct instance_settings *settings,
		     struct error *err)
{
	/* A new instance inherits these from whatever another tracer set at the top level. */
	static const struct {
		const char *file;
		int value;
	} controls[] = {
		{ "tracing_on", 0 },
		{ "options/overwrite", 1 },
		{ "options/markers", 1 },
		{ "options/block", 0 },
		{ "options/stacktrace", 0 },
		{ "options/userstacktrace", 0 },
		{ "options/disable_on_free", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(controls); i++)
		if (instance_read_number(instance, controls[i].file) == !controls[i].value &&
		    instance_write(instance, controls[i].file, err, "%d", controls[i].value) < 0)
			return error_result(err);
	/* Setting the clock clears every page, so it comes while the rings are small. */
	if (settings->clock && !has_clock(instance, settings->clock) &&
	    instance_write(instance, "trace_clock", err, "%s", settings->clock) < 0)
		return err->code == EINVAL
			       ? error_set(err, ENOTSUP, "this kernel has no trace clock '%s'",
					   settings->clock)
			       : error_result(err);
	keep_top_level_small();
	return set_subbuffer(instance, settings->subbuffer_bytes, err)
		       ?: size_rings(instance, settings, err);
}

int instance_create(struct instance *instance, const char *name,
		    const struct instance_settings *settings, struct error *err)
{
	CLEANUP(closep) int top = open_top(err);
	struct tracefs_instance *made;
	bool is_new;

	*instance = INSTANCE_INIT;
	if (top < 0)
		return top;
	made = tracefs_instance_create(name);
	if (!made)
		return explain("create the trace instance", name, err);
	is_new = tracefs_instance_is_new(made);
	tracefs_instance_free(made);
	if (!is_new)
		return error_set(err, EEXIST, "the trace instance %s is someone else's", name);
	if (instance_open(instance, name, err) == 0 && configure(instance, settings, err) == 0)
		return 0;
	instance_close(instance);
	instance_destroy_named(name);
	return error_result(err);
}

bool instance_destroy(struct instance *instance)
{
	bool is_gone = true;

	if (instance->handle) {
		instance_halt(instance);
		closep(&instance->dir);
		is_gone = tracefs_instance_destroy(instance->handle) == 0;
	}
	instance_close(instance);
	return is_gone;
}

bool instance_destroy_named(const char *name)
{
	struct instance instance;
	struct error err;

	if (instance_open(&instance, name, &err) < 0)
		return err.code == ENOENT || err.code == ENODEV;
	return instance_destroy(&instance);
}

static void event_path(char path[PATH_MAX], const char *event, const char *file)
{
	const int length = strcspn(event, ":");

	snprintf(path, PATH_MAX, "events/%.*s/%s/%s", length, event,
		 event + length + (event[length] != '\0'), file);
}

int instance_write_event(const struct instance *instance, const char *event, const char *file,
			 const char *text, struct error *err)
{
	char path[PATH_MAX];

	event_path(path, event, file);
	return instance_write(instance, path, err, "%s", text);
}

char *instance_read_event(const struct instance *instance, const char *event, const char *file,
			  struct error *err)
{
	char path[PATH_MAX], *text;

	event_path(path, event, file);
	text = file_read_text(instance->dir, path);
	if (!text)
		explain("read", path, err);
	return text;
}

bool instance_has_event(const struct instance *instance, const char *event)
{
	char path[PATH_MAX];

	event_path(path, event, "format");
	return instance_has(instance, path);
}

int instance_list_events(const struct instance *instance, const char *file,
			 struct string_list *events, struct error *err)
{
	CLEANUP(freep) char *text = file_read_text(instance->dir, file);
	char *rest;

	if (!text)
		return error_errno(err, "cannot list the events of %s", instance->name);
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		if (strchr(line, ':') && string_list_add(events, line) < 0)
			return error_set(err, ENOMEM, "out of memory for the list of events");
	return 0;
}

bool instance_can_copy_markers(const struct instance *instance)
{
	return instance_has(instance, COPY_MARKERS);
}

/*
 * A stopped instance that still asks for copies keeps them from other instances, and removing one
 * is a use-after-free in the first kernels with the option. So it is set only while recording.
 */
int instance_start(const struct instance *instance, bool with_markers, struct error *err)
{
	if (instance_write(instance, "tracing_on", err, "1") < 0)
		return error_result(err);
	if (with_markers && instance_can_copy_markers(instance))
		return instance_write(instance, COPY_MARKERS, err, "1");
	return 0;
}

void instance_halt(const struct instance *instance)
{
	struct error err;

	if (instance_read_number(instance, COPY_MARKERS) == 1 &&
	    instance_write(instance, COPY_MARKERS, &err, "0") < 0)
		log_warning("%s", err.message);
	if (instance_write(instance, "tracing_on", &err, "0") < 0)
		log_warning("%s", err.message);
}

int instance_shape(const struct instance *instance, struct page_layout *layout, uint32_t *cpus,
		   struct error *err)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	const int64_t subbuffer_kib = instance_read_number(instance, "buffer_subbuf_size_kb");
	char header[1024];

	if (file_read_short(instance->dir, "events/header_page", header, sizeof(header)) < 0 ||
	    directory_list(instance->dir, "per_cpu", &names) < 0)
		return explain("read", instance->name, err);
	*layout = (struct page_layout){
		.size = subbuffer_kib > 0 ? subbuffer_kib * KIB : (uint64_t)getpagesize(),
		.long_size = header_page_long_size(span_of(header)),
	};
	*cpus = 0;
	for (size_t i = 0; i < names.count; i++)
		*cpus = MAX(*cpus, number_after(names.items[i], "cpu") + 1);
	if (!layout->long_size || *cpus == 0)
		return error_set(err, ENOTSUP, "this kernel's ring pages have an unknown layout");
	return 0;
}

struct ring_stats instance_ring_stats(const struct instance *instance, uint32_t cpu)
{
	char path[48], text[512];
	const char *now;

	snprintf(path, sizeof(path), "per_cpu/cpu%u/stats", cpu);
	file_read_short(instance->dir, path, text, sizeof(text));
	now = strstr(text, "now ts:");
	return (struct ring_stats){
		.entries = number_after(text, "entries:"),
		.read = number_after(text, "read events:"),
		.overrun = number_after(text, "\noverrun:"),
		.dropped = number_after(text, "commit overrun:") +
			   number_after(text, "dropped events:"),
		.now_ns = number_after(now, ":") * NS_PER_S + number_after(now, ".") * NS_PER_US,
	};
}

uint64_t instance_now_ns(const struct instance *instance)
{
	return instance_ring_stats(instance, 0).now_ns;
}
