#include "daemon/sources/source.h"

int source_take_instance(const struct source_context *context, const char *suffix,
			 const struct instance_settings *settings, struct instance *instance,
			 struct error *err)
{
	char name[INSTANCE_NAME_SIZE];

	snprintf(name, sizeof(name), "%s%s", context->instance_name, suffix);
	if (context->adopting && instance_open(instance, name, err) == 0)
		return 0;
	return instance_create(instance, name, settings, err) ?: 1;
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
