#include "daemon/tracefs/uprobes.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "daemon/tracefs/instance.h"
#include "daemon/util/files.h"

#define DEFINITIONS "uprobe_events"
#define PREFIX APP_EVENT_SYSTEM ":"

struct tag {
	char text[sizeof("_01234567_")];
};

static struct tag tag_of(const char *instance_name)
{
	struct tag tag;

	snprintf(tag.text, sizeof(tag.text), "_%08" PRIx32 "_",
		 (uint32_t)XXH3_64bits(instance_name, strlen(instance_name)));
	return tag;
}

void uprobe_name(char name[PROBE_NAME_SIZE], const char *instance_name, enum app_event event,
		 uint64_t digest)
{
	snprintf(name, PROBE_NAME_SIZE, PREFIX "%s%s%012" PRIx64, app_event_prefixes[event],
		 tag_of(instance_name).text, digest >> 16);
}

bool event_is_of_apps(const char *event)
{
	return strncmp(event, PREFIX, strlen(PREFIX)) == 0;
}

/* Opening it with O_TRUNC would remove everybody's probes. */
int uprobes_open(struct error *err)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	int fd;

	if (instance_open(&top, NULL, err) < 0)
		return error_result(err);
	fd = openat(top.dir, DEFINITIONS, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0 && errno == ENOENT)
		return error_set(err, ENOTSUP, "this kernel has no uprobes");
	return fd < 0 ? error_errno(err, "cannot open " DEFINITIONS) : fd;
}

void uprobes_list(const char *instance_name, struct string_list *names)
{
	CLEANUP(instance_close) struct instance top = INSTANCE_INIT;
	CLEANUP(freep) char *text = NULL;
	const struct tag tag = tag_of(instance_name);
	char event[PROBE_NAME_SIZE - sizeof(PREFIX)], *rest;
	struct error ignored;

	if (instance_open(&top, NULL, &ignored) < 0 ||
	    !(text = file_read_text(top.dir, DEFINITIONS)))
		return;
	for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
		if (sscanf(line, "p:" APP_EVENT_SYSTEM "/%48s", event) == 1 &&
		    strstr(event, tag.text))
			string_list_addf(names, PREFIX "%s", event);
}

bool uprobe_remove(int definitions, const char *name)
{
	char line[PROBE_NAME_SIZE + 2];
	const int length =
		snprintf(line, sizeof(line), "-:" APP_EVENT_SYSTEM "/%s", name + strlen(PREFIX));

	return write(definitions, line, length) == length || errno == ENOENT;
}

bool uprobes_remove_all(const char *instance_name)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	CLEANUP(closep) int definitions = -1;
	struct error ignored;
	bool are_gone = true;

	uprobes_list(instance_name, &names);
	if (names.count)
		definitions = uprobes_open(&ignored);
	for (size_t i = 0; i < names.count; i++)
		are_gone &= uprobe_remove(definitions, names.items[i]);
	return are_gone;
}
