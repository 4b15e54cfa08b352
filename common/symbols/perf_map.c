#include "common/symbols/perf_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "common/util/scan.h"
#include "common/util/units.h"

#define MAX_MAP_BYTES (1024 * MIB)

static bool take_number(struct span *line, uint64_t *number)
{
	scan_literal(line, "0x");
	return scan_number(line, 16, number) && scan_literal(line, " ");
}

/* Anyone can put anything in /tmp. */
static bool read_map(const char *path, time_t written_since, struct symbol_table *table)
{
	CLEANUP(fclosep) FILE *file = NULL;
	struct stat status;
	char text[4096];

	if (lstat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_mtime < written_since || (uint64_t)status.st_size > MAX_MAP_BYTES)
		return false;
	file = fdopen(open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC), "r");
	while (file && fgets(text, sizeof(text), file)) {
		struct span line = span_trim(span_of(text));
		struct symbol symbol = { 0 };

		if (!take_number(&line, &symbol.start) || !take_number(&line, &symbol.size))
			continue;
		symbol.name = (char *)line.data;
		symbol_table_add(table, &symbol, line.length);
	}
	return file;
}

/* In a container, a process knows itself by the last of its numbers. 0 if it has exited. */
static uint32_t inner_pid(uint32_t pid)
{
	char text[256];

	snprintf(text, sizeof(text), "/proc/%" PRIu32 "/status", pid);

	CLEANUP(fclosep) FILE *status = fopen(text, "re");

	while (status && fgets(text, sizeof(text), status))
		if (span_starts_with(span_of(text), "NSpid:\t"))
			return strtoul(strrchr(text, '\t'), NULL, 10);
	return 0;
}

void perf_map_read(uint32_t pid, const struct binary_search *search, struct symbol_table *table)
{
	struct timespec up;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/tmp/perf-%" PRIu32 ".map", search->symfs ?: "", pid);
	if ((search->symfs && read_map(path, 0, table)) || !search->same_boot)
		return;
	clock_gettime(CLOCK_BOOTTIME, &up);
	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/root/tmp/perf-%" PRIu32 ".map", pid,
		 inner_pid(pid));
	if (read_map(path, time(NULL) - up.tv_sec, table))
		return;
	snprintf(path, sizeof(path), "/tmp/perf-%" PRIu32 ".map", pid);
	read_map(path, time(NULL) - up.tv_sec, table);
}
