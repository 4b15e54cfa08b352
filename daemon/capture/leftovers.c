#include "daemon/capture/leftovers.h"

#include "daemon/sources/source.h"
#include "daemon/util/files.h"
#include "daemon/util/log.h"
#include "daemon/util/timer.h"

enum {
	RETRY_MS = 2000
};

static void on_retry(int fd UNUSED, short what UNUSED, void *argument)
{
	struct leftovers *leftovers = argument;
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	directory_list(leftovers->dir, ".", &names);
	for (size_t i = 0; i < names.count; i++) {
		if (source_remove_instances(names.items[i]))
			unlinkat(leftovers->dir, names.items[i], 0);
		else
			timer_start(leftovers->retry, RETRY_MS);
	}
}

int leftovers_init(struct leftovers *leftovers, struct event_base *loop, int run_dir,
		   struct error *err)
{
	leftovers->dir = directory_make(run_dir, "leftovers");
	if (leftovers->dir < 0 || !(leftovers->retry = evtimer_new(loop, on_retry, leftovers)))
		return error_errno(err, "making the list of unneeded instances");
	on_retry(-1, 0, leftovers);
	return 0;
}

void leftovers_deinit(struct leftovers *leftovers)
{
	on_retry(-1, 0, leftovers);
	timer_free(leftovers->retry);
	closep(&leftovers->dir);
}

void leftovers_remove(struct leftovers *leftovers, const char *instance_name)
{
	CLEANUP(closep) int fd = -1;

	if (!*instance_name || source_remove_instances(instance_name))
		return;
	log_info("the trace instance %s is in use, and will be removed later", instance_name);
	fd = openat(leftovers->dir, instance_name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		log_warning("noting that %s is to be removed: %m", instance_name);
	timer_start(leftovers->retry, RETRY_MS);
}
