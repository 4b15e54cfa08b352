#include "daemon/sources/apps/census.h"

#include <errno.h>

#include "common/util/units.h"
#include "daemon/helper/maps.h"
#include "daemon/tracefs/trace_clock.h"
#include "daemon/util/files.h"

struct process {
	int32_t pid;
	uint64_t first_round;
	uint64_t code_sizes; /* changes with an exec, or a library */
	uint64_t known_ns;   /* until then its holdings were right */
	bool is_due;
	int error; /* of reading its maps */
	struct holdings holdings;
	UT_hash_handle hh;
};

/* Unlike its maps, this takes no lock that the process could be waiting for. */
static uint64_t read_code_sizes(int32_t pid)
{
	CLEANUP(freep) char *status = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = file_read_text(AT_FDCWD, path);
	return number_after(status, "\nVmExe:") << 32 ^ number_after(status, "\nVmLib:");
}

static bool has_new_pids(struct census *census)
{
	char text[96];
	long newest;

	file_read_short(AT_FDCWD, "/proc/loadavg", text, sizeof(text));
	newest = strtol(strrchr(text, ' ') ?: "", NULL, 10);
	return TAKE_VALUE(census->newest_pid, newest) != newest || !newest;
}

static void add_new_processes(struct census *census)
{
	CLEANUP(closedirp) DIR *listing = opendir("/proc");
	const struct dirent *entry;

	while (listing && (entry = readdir(listing))) {
		const int32_t pid = (int32_t)strtol(entry->d_name, NULL, 10);
		struct process *process;

		HASH_FIND_INT(census->processes, &pid, process);
		if (!pid || process || !(process = calloc(1, sizeof(*process))))
			continue;
		*process = (struct process){ pid, census->round, .known_ns = census->looked_ns };
		HASH_ADD_INT(census->processes, pid, process);
	}
}

static void forget(struct census *census, struct process *process)
{
	holdings_clear(&process->holdings, &census->libraries);
	HASH_DEL(census->processes, process); /* NOLINT(clang-analyzer-unix.Malloc) */
	free(process);
}

/* A power of two, up to a quarter of its age. */
static uint64_t rounds_between_looks(const struct census *census, const struct process *process)
{
	uint64_t rounds = 1;

	while (rounds < CENSUS_SWEEP_ROUNDS && 8 * rounds <= census->round - process->first_round)
		rounds *= 2;
	return rounds;
}

bool census_look(struct census *census, uint64_t now_ns)
{
	const bool is_sweep = census->round % CENSUS_SWEEP_ROUNDS == 0;
	struct process *process, *next;
	bool is_any_due = false;

	if (has_new_pids(census) || is_sweep)
		add_new_processes(census);
	HASH_ITER (hh, census->processes, process, next) {
		if (getpgid(process->pid) < 0 && errno == ESRCH) {
			forget(census, process);
			continue;
		}
		if (census->round % rounds_between_looks(census, process) == 0) {
			const uint64_t code_sizes = read_code_sizes(process->pid);

			process->is_due |=
				TAKE_VALUE(process->code_sizes, code_sizes) != code_sizes ||
				process->error == EAGAIN || process->holdings.is_unsettled;
			if (!process->is_due)
				process->known_ns = now_ns;
		}
		is_any_due |= process->is_due;
	}
	census->is_system_due |= is_sweep || census->system.is_unsettled;
	census->looked_ns = now_ns;
	census->round++;
	return is_any_due || census->is_system_due;
}

static void read_process(struct census *census, struct process *process)
{
	struct libraries *libraries = &census->libraries;
	CLEANUP(proc_maps_close)
	struct proc_maps maps = proc_maps_open(&libraries->reader, process->pid);
	struct holdings holdings = { 0 };
	struct maps_entry entry;
	bool is_program = true; /* which lies below its libraries */

	process->is_due = false;
	process->error = maps.error == ENOENT || maps.error == ESRCH ? 0 : maps.error;
	if (process->error)
		return;
	libraries->late_pid = 0;
	while (proc_maps_next(&maps, &entry)) {
		const bool is_library = is_presenting_library(entry.path);
		struct file_place place = { process->pid, entry.inode, "" };

		if (!entry.inode || !(TAKE_VALUE(is_program, false) || is_library))
			continue;
		snprintf(place.path, sizeof(place.path), "%s", is_library ? entry.path : "");
		holdings_add(&holdings, libraries,
			     &(struct library_key){ entry.device, entry.inode, 0 }, &place);
	}
	holdings_clear(&process->holdings, libraries);
	process->holdings = holdings;
	if (libraries->late_pid && (!census->late_pid || process->known_ns < census->late_ns)) {
		census->late_pid = process->pid;
		census->late_ns = process->known_ns;
	}
	process->known_ns = census->looked_ns;
}

void census_read(struct census *census, uint32_t limit_ms)
{
	const uint64_t until_ns = clock_now_ns(CLOCK_MONOTONIC) + limit_ms * NS_PER_MS;

	if (TAKE_VALUE(census->is_system_due, false)) {
		struct holdings holdings = { 0 };

		holdings_add_system(&holdings, &census->libraries);
		holdings_clear(&census->system, &census->libraries);
		census->system = holdings;
	}
	for (struct process *process = census->processes; process; process = process->hh.next) {
		if (!process->is_due)
			continue;
		read_process(census, process);
		if (clock_now_ns(CLOCK_MONOTONIC) > until_ns)
			break;
	}
	worker_close(&census->libraries.probes->definer);
}

void census_describe_trouble(const struct census *census, char *text, size_t capacity)
{
	const struct library *library = census->libraries.table;
	const struct process *process = census->processes;
	const char *first = NULL;
	size_t count = 0;

	while (process && !process->error)
		process = process->hh.next;
	for (; library; library = library->hh.next)
		if (library->trouble && !count++)
			first = library->trouble;
	if (process && process->error == EAGAIN)
		snprintf(text, capacity, "ringtapd's helper process does not answer");
	else if (process)
		snprintf(text, capacity,
			 "ringtapd may not look into every process, so libraries outside the "
			 "system's folders may have no probes");
	else if (count > 1)
		snprintf(text, capacity, "%s; nor can %zu more files", first, count - 1);
	else
		snprintf(text, capacity, "%s", first ?: "");
}

void census_clear(struct census *census)
{
	while (census->processes)
		forget(census, census->processes);
	holdings_clear(&census->system, &census->libraries);
	worker_close(&census->libraries.reader);
	census->round = 0;
}
