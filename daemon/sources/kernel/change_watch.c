#include "daemon/sources/kernel/change_watch.h"

#include <errno.h>
#include <sys/inotify.h>

#include "common/util/units.h"
#include "daemon/tracefs/tap.h"
#include "daemon/tracefs/top_level.h"

/*
 * Nothing announces an unloading, which empties rings. The start of a program that unloads is the
 * earliest sign, and usually leaves time to drain them.
 */
#define RENAME_EVENT "task:task_rename"
#define UNLOADERS "newcomm == \"rmmod\" || newcomm == \"modprobe\""

struct change_watch {
	struct instance instance;
	struct tap *tap; /* NULL on a kernel without modules */
	int inotify;
	struct event *written;
	void (*changed)(void *argument);
	void *argument;
	bool has_news;
};

static void on_lost(void *watch, uint32_t cpu UNUSED, uint64_t count UNUSED)
{
	((struct change_watch *)watch)->has_news = true;
}

static void on_event(void *watch, uint32_t cpu UNUSED, const struct page_event *event UNUSED)
{
	((struct change_watch *)watch)->has_news = true;
}

static void on_end(void *context, uint64_t until_ns UNUSED)
{
	struct change_watch *watch = context;

	if (TAKE_VALUE(watch->has_news, false))
		watch->changed(watch->argument);
}

static void on_written(int fd, short what UNUSED, void *context)
{
	struct change_watch *watch = context;
	struct inotify_event change; /* watches on files give no names */

	while (read(fd, &change, sizeof(change)) == sizeof(change))
		watch->has_news = true;
	on_end(watch, 0);
}

static int watch_probes(struct change_watch *watch, struct source_context *context,
			struct error *err)
{
	static const char *const files[] = { "dynamic_events", "kprobe_events", "uprobe_events" };

	watch->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (watch->inotify < 0) {
		string_list_addf(context->warnings,
				 "probes that others add will not be noticed: %m");
		return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		top_level_file_watch(watch->inotify, files[i], IN_MODIFY);
	watch->written =
		event_new(context->loop, watch->inotify, EV_READ | EV_PERSIST, on_written, watch);
	if (!watch->written || event_add(watch->written, NULL) < 0)
		return error_set(err, ENOMEM, "out of memory for the watch on probes");
	return 0;
}

static int watch_modules(struct change_watch *watch, struct source_context *context,
			 struct error *err)
{
	static const char *const events[] = { MODULE_LOAD_EVENT, "module:module_free",
					      RENAME_EVENT };
	static const struct instance_settings settings = { .ring_bytes = 64 * KIB };
	static const struct tap_handler handler = {
		.period_ms = 10, .lost = on_lost, .event = on_event, .end = on_end
	};
	struct instance *instance = &watch->instance;

	if (source_take_instance(context, INSTANCE_OF_MODULES, &settings, instance, err) < 0 ||
	    instance_write_event(instance, RENAME_EVENT, "filter", UNLOADERS, err) < 0)
		return error_result(err);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (instance_write_event(instance, events[i], "enable", "1", err) < 0)
			return error_result(err);
	return instance_start(instance, false, err)
		       ?: tap_open(context->loop, instance, &handler, watch, &watch->tap, err);
}

int change_watch_new(struct source_context *context, void (*changed)(void *argument),
		     void *argument, struct change_watch **out, struct error *err)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	struct change_watch *watch;

	if (instance_open(&top, NULL, err) < 0)
		return error_result(err);
	watch = calloc(1, sizeof(*watch));
	if (!watch)
		return error_set(err, ENOMEM, "out of memory for the watch on modules");
	*watch = (struct change_watch){ INSTANCE_INIT, .inotify = -1, .changed = changed,
					.argument = argument };
	if (watch_probes(watch, context, err) < 0 || (instance_has_event(&top, MODULE_LOAD_EVENT) &&
						      watch_modules(watch, context, err) < 0)) {
		change_watch_free(watch);
		return error_result(err);
	}
	*out = watch;
	return 0;
}

void change_watch_free(struct change_watch *watch)
{
	if (!watch)
		return;
	tap_close(watch->tap);
	if (watch->instance.handle)
		source_destroy_instance(&watch->instance);
	if (watch->written)
		event_free(watch->written);
	closep(&watch->inotify);
	free(watch);
}

void change_watch_poll(struct change_watch *watch)
{
	if (watch->tap)
		tap_drain(watch->tap);
	if (watch->written)
		on_written(watch->inotify, EV_READ, watch);
}
