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
	leftovers->in_use_dir = directory_make(run_dir, "instances");
	if (leftovers->dir < 0 ||
	    directory_list(leftovers->in_use_dir, ".", &leftovers->unclaimed) < 0 ||
	    !(leftovers->retry = evtimer_new(loop, on_retry, leftovers)))
		return error_errno(err, "making the list of unneeded instances");
	on_retry(-1, 0, leftovers);
	return 0;
}

void leftovers_deinit(struct leftovers *leftovers)
{
	on_retry(-1, 0, leftovers);
	timer_free(leftovers->retry);
	closep(&leftovers->dir);
	closep(&leftovers->in_use_dir);
}

static int write_down(int dir, const char *instance_name, struct error *err)
{
	CLEANUP(closep) int fd = openat(dir, instance_name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	return fd < 0 ? error_errno(err, "noting the trace instance %s", instance_name) : 0;
}

int leftovers_claim(struct leftovers *leftovers, const char *instance_name, struct error *err)
{
	string_list_remove(&leftovers->unclaimed, instance_name);
	return write_down(leftovers->in_use_dir, instance_name, err);
}

void leftovers_remove_unclaimed(struct leftovers *leftovers)
{
	for (size_t i = 0; i < leftovers->unclaimed.count; i++)
		leftovers_remove(leftovers, leftovers->unclaimed.items[i]);
	string_list_clear(&leftovers->unclaimed);
}

void leftovers_remove(struct leftovers *leftovers, const char *instance_name)
{
	struct error err;

	if (!*instance_name)
		return;
	if (!source_remove_instances(instance_name)) {
		log_info("the trace instance %s is in use, and will be removed later",
			 instance_name);
		timer_start(leftovers->retry, RETRY_MS);
		if (write_down(leftovers->dir, instance_name, &err) < 0) {
			log_warning("%s", err.message);
			return;
		}
	}
	unlinkat(leftovers->in_use_dir, instance_name, 0);
}
