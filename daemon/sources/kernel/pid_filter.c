#include "daemon/sources/kernel/pid_filter.h"

#include <errno.h>
#include <tracefs.h>

#include "daemon/util/files.h"

/* Adds the threads of `process` to `threads`, and its children to `processes`. */
static void visit(const char *process, struct string_list *processes, struct string_list *threads)
{
	CLEANUP(string_list_clear) struct string_list tids = { 0 };
	char path[80], *rest;

	snprintf(path, sizeof(path), "/proc/%s/task", process);
	directory_list(AT_FDCWD, path, &tids);
	for (size_t i = 0; i < tids.count; i++) {
		CLEANUP(freep) char *children = NULL;

		string_list_add(threads, tids.items[i]);
		snprintf(path, sizeof(path), "/proc/%s/task/%s/children", process, tids.items[i]);
		children = file_read_text(AT_FDCWD, path);
		for (char *child = children ? strtok_r(children, " \n", &rest) : NULL; child;
		     child = strtok_r(NULL, " \n", &rest))
			string_list_add(processes, child);
	}
}

static int add_threads(const struct instance *instance, const struct pid_list *pids,
		       struct error *err)
{
	CLEANUP(string_list_clear) struct string_list processes = { 0 }, threads = { 0 };
	CLEANUP(freep) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return error_errno(err, "listing the threads");
	for (size_t i = 0; i < pids->count; i++) {
		string_list_addf(&processes, "%u", pids->items[i]);
		fprintf(out, "%u ", pids->items[i]);
	}
	string_list_sort_unique(&processes);
	for (size_t i = 0; i < processes.count; i++)
		visit(processes.items[i], &processes, &threads);
	string_list_sort_unique(&threads);
	for (size_t i = 0; i < threads.count; i++)
		fprintf(out, "%s ", threads.items[i]);
	if (fclose(out) != 0 ||
	    tracefs_instance_file_append(instance->handle, "set_event_pid", text) < 0)
		return error_errno(err, "setting the pid filter");
	return 0;
}

int pid_filter_apply(const struct instance *instance, const struct pid_list *pids,
		     struct error *err)
{
	for (size_t i = 0; i < pids->count; i++)
		if (getpgid(pids->items[i]) < 0 && errno == ESRCH)
			return error_set(err, EINVAL, "pids: there is no process %u",
					 pids->items[i]);
	if (instance_write(instance, "options/event-fork", err, "1") < 0)
		return error_result(err);
	/* The second round finds what was forked during the first. */
	return add_threads(instance, pids, err) ?: add_threads(instance, pids, err);
}
