#include "daemon/sources/source.h"

#include <errno.h>

#include "daemon/sources/ring_drain.h"
#include "daemon/store/catalog.h"
#include "daemon/tracefs/uprobes.h"
#include "daemon/util/files.h"

int source_catalog_headers(struct store *store, const struct instance *instance, struct error *err)
{
	CLEANUP(freep) char *page = file_read_text(instance->dir, "events/header_page");
	CLEANUP(freep) char *event = file_read_text(instance->dir, "events/header_event");

	if (!page || !event)
		return error_errno(err, "reading the description of the kernel's pages");
	return catalog_add_text(store, CATALOG_HEADER_PAGE, page, err)
		       ?: catalog_add_text(store, CATALOG_HEADER_EVENT, event, err);
}

int source_catalog_event(struct store *store, const struct instance *instance, const char *event,
			 struct error *err)
{
	CLEANUP(freep) char *text = instance_read_event(instance, event, "format", err);
	CLEANUP(freep) char *system = text ? strndup(event, strcspn(event, ":")) : NULL;

	if (!text)
		return error_result(err);
	if (!system)
		return error_set(err, ENOMEM, "out of memory for an event's format");
	return catalog_add_format(store, system, text, err);
}

struct creation {
	struct instance *instance;
	const char *name;
	const struct instance_settings *settings;
};

static int create(void *argument, struct error *err)
{
	const struct creation *call = argument;

	return instance_create(call->instance, call->name, call->settings, err);
}

static int destroy(void *instance, struct error *err UNUSED)
{
	instance_destroy(instance);
	return 0;
}

struct instance_settings source_side_settings(const struct source_context *context,
					      uint64_t ring_bytes)
{
	return (struct instance_settings){ context->clock.name, ring_bytes,
					   .most_bytes = context->options->cpu_buffer_bytes / 2 };
}

int source_take_instance(const struct source_context *context, const char *suffix,
			 const struct instance_settings *settings, struct instance *instance,
			 struct error *err)
{
	char name[INSTANCE_NAME_SIZE];
	struct creation call = { instance, name, settings };

	snprintf(name, sizeof(name), "%s%s", context->instance_name, suffix);
	if (context->adopting && instance_open(instance, name, err) == 0)
		return 0;
	return ring_drains_serve_while(create, &call, err) ?: 1;
}

void source_destroy_instance(struct instance *instance)
{
	ring_drains_serve_while(destroy, instance, NULL);
}

bool source_remove_instances(const char *instance_name)
{
	static const char *const suffixes[] = { "", INSTANCE_OF_SCHED, INSTANCE_OF_THREADS,
						INSTANCE_OF_WATCH, INSTANCE_OF_MODULES };
	char name[INSTANCE_NAME_SIZE];
	bool are_gone = true;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		snprintf(name, sizeof(name), "%s%s", instance_name, suffixes[i]);
		are_gone &= instance_destroy_named(name);
	}
	return uprobes_remove_all(instance_name) && are_gone;
}
