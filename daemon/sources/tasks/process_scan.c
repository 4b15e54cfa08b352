#include "daemon/sources/tasks/process_scan.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>

#include "daemon/util/files.h"

enum {
	/* The inode of the first pid namespace, fixed in include/linux/proc_ns.h. */
	FIRST_PID_NAMESPACE = 0xeffffffc,
	/* In /proc/PID/stat, counted from the state. */
	FIELD_PPID = 1,
	FIELD_FLAGS = 6,
	FIELD_THREADS = 17,
	FLAG_KERNEL_THREAD = 0x200000,
};

bool process_scan_is_possible(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) < 0 || status.st_ino == FIRST_PID_NAMESPACE;
}

static bool read_cmdline(int32_t pid, char cmdline[TASK_CMDLINE_SIZE])
{
	char path[40];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/cmdline", pid);
	length = file_read_short(AT_FDCWD, path, cmdline, TASK_CMDLINE_SIZE);
	while (length > 0 && cmdline[length - 1] == '\0')
		length--;
	for (ssize_t i = 0; i < length; i++)
		if (cmdline[i] == '\0')
			cmdline[i] = ' ';
	return length > 0;
}

bool process_scan_cmdline(int32_t pid, uint64_t order, struct journal_records *notes)
{
	char cmdline[TASK_CMDLINE_SIZE];

	/* Most new processes have ended by now, and /proc is far slower at saying so. */
	if (getpgid(pid) < 0 && errno == ESRCH)
		return true;
	if (!read_cmdline(pid, cmdline))
		return false;
	task_note_add(notes, TASK_CMDLINE, &(struct task_note){ .order = order, .tid = pid },
		      cmdline);
	return true;
}

static void set_comm(struct task_note *note, const char *name, size_t length)
{
	/* /proc adds what a worker is doing; events have the bare name. */
	if (strncmp(name, "kworker/", 8) == 0 && name[8] != 'R')
		length = MIN(length, strcspn(name, "+-"));
	memset(note->comm, 0, sizeof(note->comm));
	memcpy(note->comm, name, MIN(length, sizeof(note->comm) - 1));
}

static void scan_threads(struct task_note note, struct journal_records *notes)
{
	CLEANUP(string_list_clear) struct string_list tids = { 0 };
	char path[64], comm[80];

	snprintf(path, sizeof(path), "/proc/%d/task", note.tgid);
	directory_list(AT_FDCWD, path, &tids);
	note.was_there_first = false;
	for (size_t i = 0; i < tids.count; i++) {
		ssize_t length;

		note.tid = atoi(tids.items[i]);
		snprintf(path, sizeof(path), "/proc/%d/task/%d/comm", note.tgid, note.tid);
		if (note.tid == note.tgid ||
		    (length = file_read_short(AT_FDCWD, path, comm, sizeof(comm))) <= 0)
			continue;
		set_comm(&note, comm, length - 1);
		task_note_add(notes, TASK_SEEN, &note, "");
	}
}

static long stat_field(const char *after_comm, int index)
{
	const char *at = after_comm;

	for (int i = 0; at && i <= index; i++)
		at = strchr(at + 1, ' ');
	return at ? strtol(at, NULL, 10) : 0;
}

static void scan_process(int32_t pid, uint64_t order, struct journal_records *notes)
{
	struct task_note note = {
		.order = order, .tid = pid, .tgid = pid, .was_there_first = true
	};
	char path[40], text[512], cmdline[TASK_CMDLINE_SIZE] = "";
	const char *opening, *closing;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	file_read_short(AT_FDCWD, path, text, sizeof(text));
	opening = strchr(text, '(');
	closing = strrchr(text, ')');
	if (!opening || !closing || closing < opening)
		return;
	set_comm(&note, opening + 1, closing - opening - 1);
	note.ppid = stat_field(closing, FIELD_PPID);
	if (!(stat_field(closing, FIELD_FLAGS) & FLAG_KERNEL_THREAD))
		read_cmdline(pid, cmdline);
	task_note_add(notes, TASK_SEEN, &note, cmdline);
	if (stat_field(closing, FIELD_THREADS) > 1)
		scan_threads(note, notes);
}

void process_scan_all(uint64_t order, struct journal_records *notes)
{
	CLEANUP(string_list_clear) struct string_list names = { 0 };

	directory_list(AT_FDCWD, "/proc", &names);
	for (size_t i = 0; i < names.count; i++)
		if (isdigit((unsigned char)names.items[i][0]))
			scan_process(atoi(names.items[i]), order, notes);
}
