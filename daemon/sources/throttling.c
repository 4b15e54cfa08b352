/*
 * Which cgroups ran out of their CPU quota, and when. The kernel has no event for that, so this
 * reads their counters: with the CPU times, and before the store is read.
 */
#include <errno.h>
#include <inttypes.h>

#include "common/trace/ringtap_events.h"
#include "daemon/sources/source.h"
#include "daemon/store/ledger.h"
#include "daemon/util/files.h"
#include "daemon/util/timer.h"

enum {
	MAX_THROTTLED = 256,
	MAX_DEPTH = 16,
	PID_TEXT_BYTES = 3000,
	FIRST_LOOK_MS = 10, /* after the reply to Start */
	REST_FACTOR = 200,  /* a look is followed by a rest so many times as long */
};

/* Where each version has its controller, and the file that a cgroup under it has. */
static const struct hierarchy {
	const char *root, *quota_file, *period_file;
} hierarchies[] = {
	{ "/sys/fs/cgroup/cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us" },
	{ "/sys/fs/cgroup", "cpu.max", NULL },
};

/* Of the cgroups that have ever been throttled. */
struct counts {
	struct count {
		uint64_t inode, times, throttled_ns;
	} items[MAX_THROTTLED];
	size_t length;
};

struct throttling_source {
	struct source_context *context;
	const struct hierarchy *hierarchy;
	struct event *timer;
	struct counts earlier, latest;
	uint64_t looked_ns, now_ns; /* the first is 0 before the first look */
	uint64_t rested_ns;
};

struct cgroup {
	int dir;
	uint64_t inode;
	const char *path;
	unsigned int depth;
};

/* Calls `visit` with each cgroup directly below `parent`. */
static void visit_children(const struct cgroup *parent,
			   void (*visit)(const struct cgroup *child, void *context), void *context)
{
	const int fd = parent->depth < MAX_DEPTH ? directory_open(parent->dir, ".") : -1;
	CLEANUP(closedirp) DIR *listing = fd < 0 ? NULL : fdopendir(fd);
	const struct dirent *entry;

	if (!listing && fd >= 0)
		close(fd);
	while (listing && (entry = readdir(listing))) {
		CLEANUP(freep) char *path = NULL;
		CLEANUP(closep) int dir = -1;

		if (entry->d_type != DT_DIR || *entry->d_name == '.' ||
		    (dir = directory_open(parent->dir, entry->d_name)) < 0)
			continue;
		if (asprintf(&path, "%s/%s", parent->path, entry->d_name) < 0)
			path = NULL;
		else
			visit(&(struct cgroup){ dir, entry->d_ino, path, parent->depth + 1 },
			      context);
	}
}

/* Appends to `pids`, of PID_TEXT_BYTES, as many as fit. */
static void list_processes(const struct cgroup *cgroup, void *pids)
{
	char *end = strchr(pids, '\0');

	file_read_short(cgroup->dir, "cgroup.procs", end, PID_TEXT_BYTES - (end - (char *)pids));
	for (char *line_end; (line_end = strchr(end, '\n')); end = line_end + 1)
		*line_end = ' ';
	*end = '\0';
	visit_children(cgroup, list_processes, pids);
}

static void state_throttling(const struct throttling_source *source, const struct cgroup *cgroup,
			     const char *quota, uint64_t throttled_ns)
{
	struct throttling_record record = { .start_ns = source->looked_ns,
					    .end_ns = source->now_ns,
					    .throttled_ns = throttled_ns,
					    .quota_us = MAX(strtoll(quota, NULL, 10), 0),
					    .period_us = number_after(quota, " ") };
	char pids[PID_TEXT_BYTES] = "", period[32];
	struct own_payload payload;

	if (source->hierarchy->period_file &&
	    file_read_short(cgroup->dir, source->hierarchy->period_file, period, sizeof(period)) >
		    0)
		record.period_us = strtoull(period, NULL, 10);
	list_processes(cgroup, pids);
	own_payload_init(&payload, &ringtap_events[RINGTAP_THROTTLING], &record);
	own_payload_attach_string(&payload, offsetof(struct throttling_record, cgroup),
				  cgroup->path);
	own_payload_attach_string(&payload, offsetof(struct throttling_record, pids), pids);
	ledger_put_interval(source->context->store, record.start_ns, record.end_ns, &payload);
}

static struct count count_before(const struct throttling_source *source, uint64_t inode)
{
	for (size_t i = 0; i < source->earlier.length; i++)
		if (source->earlier.items[i].inode == inode)
			return source->earlier.items[i];
	return (struct count){ 0 };
}

static void look_at(const struct cgroup *cgroup, void *argument)
{
	struct throttling_source *source = argument;
	char quota[64], stat[512];

	if (file_read_short(cgroup->dir, source->hierarchy->quota_file, quota, sizeof(quota)) <= 0)
		return;
	file_read_short(cgroup->dir, "cpu.stat", stat, sizeof(stat));

	const struct count before = count_before(source, cgroup->inode);
	const struct count count = { cgroup->inode, number_after(stat, "nr_throttled "),
				     number_after(stat, "throttled_usec ") * 1000 +
					     number_after(stat, "throttled_time ") };

	if (count.times && source->latest.length < MAX_THROTTLED) {
		source->latest.items[source->latest.length++] = count;
		if (source->looked_ns &&
		    (count.times > before.times || count.throttled_ns > before.throttled_ns))
			state_throttling(source, cgroup, quota,
					 count.throttled_ns - before.throttled_ns);
	}
	visit_children(cgroup, look_at, source);
}

static void throttling_flush(void *argument)
{
	struct throttling_source *source = argument;

	source->now_ns = trace_clock_now(&source->context->clock);
	if (source->now_ns < source->rested_ns)
		return;

	const uint64_t used_ns = clock_now_ns(CLOCK_THREAD_CPUTIME_ID);
	CLEANUP(closep) int root = directory_open(AT_FDCWD, source->hierarchy->root);

	source->earlier = source->latest;
	source->latest.length = 0;
	visit_children(&(struct cgroup){ root, .path = "" }, look_at, source);
	source->looked_ns = source->now_ns;
	source->rested_ns =
		source->now_ns + REST_FACTOR * (clock_now_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns);
}

static void on_timer(int fd UNUSED, short what UNUSED, void *argument)
{
	struct throttling_source *source = argument;

	throttling_flush(source);
	timer_start(source->timer, source->context->options->cpu_period_ms);
}

static void throttling_halt(void *argument)
{
	struct throttling_source *source = argument;

	event_del(source->timer);
	source->rested_ns = 0;
}

static void throttling_free(void *source)
{
	timer_free(((struct throttling_source *)source)->timer);
	free(source);
}

static int throttling_start(struct source_context *context, void **out, struct error *err)
{
	struct throttling_source *source;

	if (!(context->statistics & STATISTIC_CPU_TIMES))
		return 0;
	source = calloc(1, sizeof(*source));
	if (!source || !(source->timer = evtimer_new(context->loop, on_timer, source))) {
		free(source);
		return error_set(err, ENOMEM, "out of memory for the counters");
	}
	source->context = context;
	source->hierarchy = &hierarchies[access("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", F_OK) < 0];
	timer_start(source->timer, FIRST_LOOK_MS);
	*out = source;
	return 0;
}

const struct source_type throttling_source_type = {
	.start = throttling_start,
	.halt = throttling_halt,
	.flush = throttling_flush,
	.free = throttling_free,
};
