#include "daemon/sources/source.h"

#include "daemon/sources/ring_drain.h"

struct creation {
	struct instance *instance;
	const char *name;
	const struct instance_settings *settings;
	struct error *err;
	int result;
};

static void *create(void *argument)
{
	struct creation *call = argument;

	call->result = instance_create(call->instance, call->name, call->settings, call->err);
	return NULL;
}

static void *destroy(void *instance)
{
	instance_destroy(instance);
	return NULL;
}

int source_take_instance(const struct source_context *context, const char *suffix,
			 const struct instance_settings *settings, struct instance *instance,
			 struct error *err)
{
	char name[INSTANCE_NAME_SIZE];
	struct creation call = { instance, name, settings, err, 0 };

	snprintf(name, sizeof(name), "%s%s", context->instance_name, suffix);
	if (context->adopting && instance_open(instance, name, err) == 0)
		return 0;
	ring_drains_serve_during(create, &call);
	return call.result ?: 1;
}

void source_destroy_instance(struct instance *instance)
{
	ring_drains_serve_during(destroy, instance);
}

bool source_remove_instances(const char *instance_name)
{
	static const char *const suffixes[] = { "", INSTANCE_OF_SCHED, INSTANCE_OF_TASKS,
						INSTANCE_OF_WATCH };
	char name[INSTANCE_NAME_SIZE];
	bool are_gone = true;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		snprintf(name, sizeof(name), "%s%s", instance_name, suffixes[i]);
		are_gone &= instance_destroy_named(name);
	}
	return are_gone;
}
