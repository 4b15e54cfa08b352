#include "daemon/sources/threads/process_scan.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "common/util/program_name.h"
#include "common/util/units.h"
#include "daemon/util/files.h"

enum {
	/* The inode of the first pid namespace, fixed in include/linux/proc_ns.h. */
	FIRST_PID_NAMESPACE = 0xeffffffc,
	/* In /proc/PID/stat, counted from the state. */
	FIELD_PPID = 1,
	FIELD_FLAGS = 6,
	FIELD_THREADS = 17,
	FIELD_START = 19,
	FLAG_KERNEL_THREAD = 0x200000,
	/* Room for a class path before the word that tells what runs. */
	MAX_CMDLINE_READ = 32 * KIB,
};

bool process_scan_is_possible(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) < 0 || status.st_ino == FIRST_PID_NAMESPACE;
}

static bool read_cmdline(const struct process_scan *scan, struct thread_note *note,
			 char cmdline[THREAD_CMDLINE_SIZE])
{
	char path[40], text[MAX_CMDLINE_READ];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", note->tid);
	length = file_read_short(AT_FDCWD, path, text, sizeof(text));
	while (length > 0 && text[length - 1] == '\0')
		length--;
	if (length <= 0)
		return false;
	if (!scan->with_arguments) {
		note->flags |= THREAD_NO_ARGUMENTS;
		snprintf(cmdline, THREAD_CMDLINE_SIZE, "%s",
			 program_name_of(text, length, note->comm).text);
		return true;
	}
	length = MIN(length, THREAD_CMDLINE_SIZE - 1);
	for (ssize_t i = 0; i < length; i++)
		cmdline[i] = (char)(text[i] ?: ' ');
	cmdline[length] = '\0';
	return true;
}

bool process_scan_cmdline(const struct process_scan *scan, int32_t pid, const char *comm,
			  uint64_t now_ns)
{
	struct thread_note note = { .order = now_ns, .tid = pid, .flags = THREAD_TIMED };
	char cmdline[THREAD_CMDLINE_SIZE];

	/* Most new processes have ended by now, and /proc is far slower at saying so. */
	if (getpgid(pid) < 0 && errno == ESRCH)
		return false;
	snprintf(note.comm, sizeof(note.comm), "%s", comm);
	if (read_cmdline(scan, &note, cmdline))
		thread_note_add(scan->notes, THREAD_CMDLINE, &note, cmdline);
	return true;
}

static void set_comm(struct thread_note *note, const char *name, size_t length)
{
	/* /proc adds what a worker is doing; events have the bare name. */
	if (strncmp(name, "kworker/", 8) == 0 && name[8] != 'R')
		length = MIN(length, strcspn(name, "+-"));
	memset(note->comm, 0, sizeof(note->comm));
	memcpy(note->comm, name, MIN(length, sizeof(note->comm) - 1));
}

static uint64_t stat_field(const char *after_comm, int index)
{
	const char *at = after_comm;

	for (int i = 0; at && i <= index; i++)
		at = strchr(at + 1, ' ');
	return at ? strtoull(at, NULL, 10) : 0;
}

struct walk {
	const struct process_scan *scan;
	uint64_t now_ns;
	bool dated;
	int64_t boot_offset_ns;
};

/* /proc rounds a start down to a tick. One tick more allows for the clocks' drift. */
static void add_date(const struct walk *walk, struct thread_note note, uint64_t start_ticks)
{
	const int64_t tick_ns = (int64_t)NS_PER_S / sysconf(_SC_CLK_TCK);

	note.born_after = MAX(((int64_t)start_ticks - 1) * tick_ns + walk->boot_offset_ns, 0);
	thread_note_add(walk->scan->notes, THREAD_DATED, &note, "");
}

/* Returns how many threads its process has, or 0 if it has gone. */
static uint64_t scan_thread(const struct walk *walk, int32_t pid, int32_t tid)
{
	struct thread_note note = {
		.order = walk->now_ns, .tid = tid, .tgid = pid, .flags = THREAD_TIMED
	};
	char path[64], text[512], cmdline[THREAD_CMDLINE_SIZE] = "";
	const char *opening, *closing;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", pid, tid);
	file_read_short(AT_FDCWD, path, text, sizeof(text));
	opening = strchr(text, '(');
	closing = strrchr(text, ')');
	if (!opening || !closing || closing < opening)
		return 0;
	if (walk->dated)
		add_date(walk, note, stat_field(closing, FIELD_START));
	set_comm(&note, opening + 1, closing - opening - 1);
	note.ppid = (int32_t)stat_field(closing, FIELD_PPID);
	if (tid == pid)
		note.flags |= THREAD_WAS_THERE_FIRST;
	if (tid == pid && !(stat_field(closing, FIELD_FLAGS) & FLAG_KERNEL_THREAD))
		read_cmdline(walk->scan, &note, cmdline);
	thread_note_add(walk->scan->notes, THREAD_SEEN, &note, cmdline);
	return stat_field(closing, FIELD_THREADS);
}

static void scan_process(const struct walk *walk, int32_t pid)
{
	CLEANUP(string_list_clear) struct string_list tids = { 0 };
	char path[40];

	if (scan_thread(walk, pid, pid) <= 1)
		return;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	directory_list(AT_FDCWD, path, &tids);
	for (size_t i = 0; i < tids.count; i++)
		if (atoi(tids.items[i]) != pid)
			scan_thread(walk, pid, atoi(tids.items[i]));
}

void process_scan_all(const struct process_scan *scan, bool dated)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };
	struct walk walk = { scan, 0, dated, trace_clock_offset(scan->clock, CLOCK_BOOTTIME) };

	directory_list(AT_FDCWD, "/proc", &names);
	/* All that it lists was born by now, so these notes follow those of the births. */
	walk.now_ns = trace_clock_now(scan->clock);
	for (size_t i = 0; i < names.count; i++)
		if (isdigit((unsigned char)names.items[i][0]))
			scan_process(&walk, atoi(names.items[i]));
}
