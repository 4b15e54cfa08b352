#include "daemon/sources/persistent/mirror.h"

#include <errno.h>

#include "common/trace/stack.h"
#include "daemon/sources/threads/process_scan.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"
#include "daemon/util/timer.h"

#define ORIGIN_FILE "origin"
#define WITH_MARKERS " markers"

/* Most programs start with the device, and each listing is a write to the disk. */
enum {
	FIRST_LISTING_MS = 5000,
	SLOWEST_LISTING_MS = 120000,
};

struct mirror_source {
	struct source_context *context;
	struct instance instance;
	struct trace_clock clock;
	struct store *notes;
	struct event *timer;
	uint64_t listing_ms;
};

enum mirror_support mirror_support(void)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	struct error ignored;

	if (instance_open(&top, NULL, &ignored) < 0)
		return MIRROR_UNSUPPORTED;
	if (instance_has(&top, "instances/" MIRROR_INSTANCE "/last_boot_info"))
		return MIRROR_READY;
	/* This option came with such rings, and serves them. */
	return instance_has(&top, "options/trace_printk_dest") ? MIRROR_NEEDS_ARGUMENTS
							       : MIRROR_UNSUPPORTED;
}

bool mirror_read_origin(int dir, struct mirror_origin *origin)
{
	char text[sizeof(*origin)];

	file_read_short(dir, ORIGIN_FILE, text, sizeof(text));
	origin->has_markers = strstr(text, WITH_MARKERS);
	return sscanf(text, "%63s", origin->boot_id) == 1;
}

void mirror_clear(void)
{
	CLEANUP(instance_close) struct instance instance = INSTANCE_INIT;
	struct error err;

	if (mirror_support() != MIRROR_READY || instance_open(&instance, MIRROR_INSTANCE, &err) < 0)
		return;
	instance_halt(&instance);
	if (instance_write(&instance, "events/enable", &err, "0") < 0)
		log_warning("%s", err.message);
	close(openat(instance.dir, "trace", O_WRONLY | O_TRUNC | O_CLOEXEC));
}

static int sync_notes(const struct store *notes, struct error *err)
{
	const struct journal *const journals[] = { &notes->catalog, &notes->spare_catalog,
						   &notes->ledger };

	for (size_t i = 0; i < ARRAY_SIZE(journals); i++)
		if (journals[i]->fd >= 0 && fsync(journals[i]->fd) < 0)
			return error_errno(err, "writing the formats");
	return fsync(notes->dir) < 0 ? error_errno(err, "writing the formats") : 0;
}

static int copy_event(struct mirror_source *source, const char *event, struct error *err)
{
	CLEANUP(freep)
	char *filter = instance_read_event(source->context->instance, event, "filter", err);

	if (!filter)
		return error_result(err);
	filter[strcspn(filter, "\n")] = '\0';
	return instance_write_event(&source->instance, event, "filter",
				    strcmp(filter, "none") ? filter : "0", err)
		       ?: instance_write_event(&source->instance, event, "enable", "1", err);
}

/* An event's format is on the disk before the event is on. */
static int follow_events(struct mirror_source *source, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list wanted = { 0 }, enabled = { 0 };

	if (instance_list_events(source->context->instance, "set_event", &wanted, err) < 0 ||
	    instance_list_events(&source->instance, "set_event", &enabled, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < enabled.count; i++)
		if (!string_list_remove(&wanted, enabled.items[i]) &&
		    instance_write_event(&source->instance, enabled.items[i], "enable", "0", err) <
			    0)
			return error_result(err);
	for (size_t i = 0; i < wanted.count; i++)
		if (source_catalog_event(source->notes, &source->instance, wanted.items[i], err) <
		    0)
			return error_result(err);
	if (wanted.count && sync_notes(source->notes, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < wanted.count; i++)
		if (copy_event(source, wanted.items[i], err) < 0)
			return error_result(err);
	return 0;
}

void mirror_follow_events(struct mirror_source *source)
{
	struct error err;

	if (source && follow_events(source, &err) < 0)
		log_warning("keeping events for last-boot: %s", err.message);
}

void mirror_mark(const struct mirror_source *source, const char *text)
{
	struct error err;

	if (source && instance_write(&source->instance, "trace_marker", &err, "%s", text) < 0)
		log_warning("%s", err.message);
}

static void list_threads(int fd UNUSED, short what UNUSED, void *argument)
{
	struct mirror_source *source = argument;
	CLEANUP(journal_records_deinit) struct journal_records records = { 0 };
	const struct source_context *context = source->context;
	struct error err;

	if (process_scan_is_possible())
		process_scan_all(&(struct process_scan){ &records, &source->clock,
							 context->options->arguments },
				 false);
	if (file_replace(source->notes->dir, STORE_THREADS, records.bytes, records.size, &err) <
		    0 ||
	    sync_notes(source->notes, &err) < 0)
		log_warning("listing threads for last-boot: %s", err.message);
	timer_start(source->timer, source->listing_ms);
	source->listing_ms = MIN(2 * source->listing_ms, SLOWEST_LISTING_MS);
}

/* The origin is written last: it says that the ring has nothing that the store cannot explain. */
static int begin_anew(struct mirror_source *source, int dir, const char *boot_id, struct error *err)
{
	struct page_layout layout;
	char origin[sizeof(struct mirror_origin)];
	uint32_t cpus;

	mirror_clear();
	directory_empty(dir);
	snprintf(origin, sizeof(origin), "%s%s\n", boot_id,
		 instance_can_copy_markers(&source->instance) ? WITH_MARKERS : "");
	if (instance_write(&source->instance, "trace_clock", err, MIRROR_CLOCK) < 0 ||
	    instance_shape(&source->instance, &layout, &cpus, err) < 0 ||
	    store_create(directory_open(dir, "."), directory_open(dir, "."), &layout, cpus,
			 &source->notes, err) < 0 ||
	    source_catalog_headers(source->notes, &source->instance, err) < 0 ||
	    source_catalog_event(source->notes, &source->instance, MARKER_EVENT, err) < 0)
		return error_result(err);
	return sync_notes(source->notes, err)
		       ?: file_replace(dir, ORIGIN_FILE, origin, strlen(origin), err);
}

static int begin(struct mirror_source *source, struct error *err)
{
	const struct source_context *context = source->context;
	CLEANUP(closep) int disk = directory_make(AT_FDCWD, context->mirror_path);
	CLEANUP(closep) int dir = disk < 0 ? -1 : directory_make(disk, MIRROR_FOLDER);
	char boot_id[BOOT_ID_LENGTH + 1];
	struct mirror_origin origin;
	const bool is_there = dir >= 0 && mirror_read_origin(dir, &origin);

	if (dir < 0 || fsync(disk) < 0)
		return error_errno(err, "cannot make %s/" MIRROR_FOLDER, context->mirror_path);
	boot_id_read(boot_id);
	if (is_there && strcmp(origin.boot_id, boot_id) != 0)
		return error_set(err, EBUSY, "the events of the last boot could not be saved yet");
	if (instance_open(&source->instance, MIRROR_INSTANCE, err) < 0 ||
	    (is_there && context->adopting
		     ? store_load(directory_open(dir, "."), directory_open(dir, "."),
				  &(struct inventory){ 0 }, false, &source->notes, err)
		     : begin_anew(source, dir, boot_id, err)) < 0 ||
	    follow_events(source, err) < 0)
		return error_result(err);
	list_threads(-1, 0, source);
	return instance_start(&source->instance, true, err);
}

static void mirror_free(void *argument)
{
	struct mirror_source *source = argument;

	source->context->mirror = NULL;
	if (source->notes) {
		mirror_clear();
		directory_empty(source->notes->dir);
	}
	store_free(source->notes);
	instance_close(&source->instance);
	timer_free(source->timer);
	free(source);
}

/* The capture itself goes on without it. */
static int mirror_start(struct source_context *context, void **out, struct error *err)
{
	struct mirror_source *source;

	if (!context->mirror_path || mirror_support() != MIRROR_READY)
		return 0;
	source = calloc(1, sizeof(*source));
	if (!source || !(source->timer = evtimer_new(context->loop, list_threads, source))) {
		free(source);
		return error_set(err, ENOMEM, "out of memory for last-boot");
	}
	source->context = context;
	source->instance = INSTANCE_INIT;
	source->clock = trace_clock_named(MIRROR_CLOCK, MIRROR_INSTANCE);
	source->listing_ms = FIRST_LISTING_MS;
	if (begin(source, err) == 0) {
		*out = context->mirror = source;
		return 0;
	}
	string_list_addf(context->warnings, "a crash will leave no last-boot: %s", err->message);
	mirror_free(source);
	return 0;
}

/* The kernel source has told it of new events. Arguments may no longer be wanted. */
static int mirror_update(void *source, struct error *err UNUSED)
{
	list_threads(-1, 0, source);
	return 0;
}

static void mirror_flush(void *source UNUSED)
{
}

const struct source_type mirror_source_type = {
	.start = mirror_start,
	.update = mirror_update,
	.flush = mirror_flush,
	.free = mirror_free,
};
