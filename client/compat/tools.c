#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "client/adb/adb.h"
#include "client/compat/tool.h"
#include "client/record/plan.h"
#include "client/save/destination.h"
#include "common/util/units.h"

/* Adds "OPTION NUMBERunit", given a number of at least `min`. */
static int add_number(struct string_list *record, const char *option, const char *typed,
		      const char *unit, uint64_t min, const char *old_name, struct error *err)
{
	uint64_t number;

	if (parse_count(typed, &number, err) < 0 || number < min)
		return error_set(err, EINVAL, "%s must be a %s number, not '%s'", old_name,
				 min ? "positive whole" : "whole", typed);
	string_list_add(record, option);
	string_list_addf(record, "%" PRIu64 "%s", number, unit);
	return 0;
}

/* The old tools' names for files hold no hint of the format, and "-" is a name like any other. */
static void add_output(struct string_list *record, const char *path, const char *format)
{
	STRING_LIST_ADD(record, "--format", format, "-o");
	string_list_addf(record, "%s%s", *path == '-' ? "./" : "", path);
}

static void cros_title(const struct old_command *old, char *title, size_t size)
{
	CLEANUP(string_list_clear) struct string_list parts = { 0 };
	size_t length = 0;

	if (old_flag(old, 'G', NULL))
		string_list_add(&parts, "gpu");
	if (old_flag(old, 'N', NULL))
		string_list_add(&parts, "no-ftrace");
	for (size_t i = 0; i < old->arguments.count; i++)
		if (strncmp(old->arguments.items[i], CHROME_PREFIX, strlen(CHROME_PREFIX)) != 0)
			string_list_add(&parts, old->arguments.items[i]);
	*title = '\0';
	for (size_t i = 0; i < parts.count && length < size; i++)
		length += snprintf(title + length, size - length, "%s%s", i ? "-" : "",
				   parts.items[i]);
}

static void cros_default_name(const char *device, const char *title, char name[NAME_MAX])
{
	char date[32];
	time_t now = time(NULL);

	strftime(date, sizeof(date), "%Y-%m-%d_%H-%M-%S", localtime(&now));
	/* Leaves room for the ending of the raw file. */
	snprintf(name, NAME_MAX, "./%.*s%sperfetto-trace-%.128s-%s",
		 (int)MIN(arcvm_host_length(device), 64), device, *device ? "-" : "", title, date);
	for (char *slash = name + 2; (slash = strchr(slash, '/'));)
		*slash = '_';
}

static int write_title(const char *path, const char *title, struct error *err)
{
	CLEANUP(output_file_deinit) struct output_file file = OUTPUT_FILE_INIT;

	if (output_file_open(&file, path, err) < 0)
		return error_result(err);
	if (file.target)
		give_to_caller(file.fd);
	return output_file_write(&file, title, strlen(title), err)
		       ?: output_file_commit(&file, err);
}

static int translate_cros(const struct old_command *old, struct translation *translation,
			  struct error *err)
{
	struct string_list *record = &translation->record;
	const char *device = old_flag(old, 'S', ""), *time_ms = old_flag(old, 't', "0");
	bool timed = time_ms[strspn(time_ms, "0")] != '\0',
	     arcvm = device[arcvm_host_length(device)];
	char title[4096], name[NAME_MAX];

	if (*device)
		STRING_LIST_ADD(record, "--ssh", device);
	if (add_number(record, "-t", timed ? time_ms : "24", timed ? "ms" : "h", 0, "-t", err) <
		    0 ||
	    add_number(record, "-b", old_flag(old, 'b', "100000"), "K", 1, "-b", err) < 0 ||
	    add_number(record, "--clear-period", old_flag(old, 'i', "1000"), "ms", 0, "-i", err) <
		    0)
		return error_result(err);
	STRING_LIST_ADD(record, "--mode", timed ? "fill" : "ring");
	if (old_flag(old, 'N', NULL))
		string_list_add(record, "--no-kernel");
	else
		STRING_LIST_ADD(record, "--cpu-buffer", "16384K", "-s",
				"markers,sched-detail,power,thermal,stats");
	if (old_flag(old, 'p', NULL))
		STRING_LIST_ADD(record, "--perfetto", old_flag(old, 'p', NULL));
	if (old_flag(old, 'G', NULL) && !arcvm)
		string_list_add(record, "--gpu-counters");
	string_list_add(record, "--default-categories");
	for (size_t i = 0; i < old->arguments.count; i++)
		STRING_LIST_ADD(record, "--category", old->arguments.items[i]);
	for (size_t i = 0; i < old->flags['d'].count; i++)
		STRING_LIST_ADD(record, "--no-category", old->flags['d'].items[i]);
	cros_title(old, title, sizeof(title));
	cros_default_name(device, title, name);
	add_output(record, old_flag(old, 'o', name), "perfetto");
	return old_flag(old, 'W', NULL) ? write_title(old_flag(old, 'W', NULL), title, err) : 0;
}

const struct tool record_cros_trace = {
	.name = "record_cros_trace",
	.help = "[OPTION...] [CATEGORY...]\n"
		"  --ssh DEVICE       Record that device; DEVICE-arcvm is its Android VM\n"
		"  -t MS              Stop after this long, keeping the oldest data\n"
		"                     (default: a ring, until Ctrl-C or SIGUSR1, at most 24 h)\n"
		"  -o FILE            (default: ./[DEVICE-]perfetto-trace-TITLE-DATE_TIME)\n"
		"  -b KB              The buffer (default: 100000)\n"
		"  -p PATH            The perfetto program\n"
		"  -i MS              Clear incremental state this often (default: 1000)\n"
		"  --gpu              Add Mesa's GPU counters\n"
		"  --no-ftrace        Record no kernel events\n"
		"  --write-args FILE  Write TITLE there\n"
		"  -d CATEGORY        Disable a category; * matches, and chrome.X is Chrome's X\n",
	.short_options = "t:o:b:p:i:d:",
	.long_options = (const struct option[]){ { "ssh", required_argument, NULL, 'S' },
						 { "gpu", no_argument, NULL, 'G' },
						 { "no-ftrace", no_argument, NULL, 'N' },
						 { "write-args", required_argument, NULL, 'W' },
						 { 0 } },
	.max_arguments = SIZE_MAX,
	.translate = translate_cros,
};

static int translate_capture(const struct old_command *old, struct translation *translation,
			     struct error *err)
{
	struct string_list *record = &translation->record;
	const char *output = old->arguments.items[0];

	STRING_LIST_ADD(
		record, "--mode", "stream", "--clock", "mono_raw", "--date", "-s",
		"sched,markers,vblank,flip,power,amdgpu,kgsl,sde,msm,msm-display,media,qspi");
	add_output(record, output, "dat");
	if (asprintf(&translation->log, "%s.log", output) < 0) {
		translation->log = NULL;
		return error_errno(err, "naming the log");
	}
	return add_number(record, "--cpu-buffer", old->arguments.items[1] ?: "100000", "K", 1,
			  "KB_PER_CPU", err);
}

const struct tool capture_trace = {
	.name = "capture_trace.sh",
	.help = "OUTPUT [KB_PER_CPU]\n"
		"Records for gpuvis until SIGINT or SIGHUP. KB_PER_CPU is 100000 unless given.\n"
		"Messages are appended to OUTPUT.log.\n",
	.short_options = "",
	.long_options = (const struct option[]){ { 0 } },
	.min_arguments = 1,
	.max_arguments = 2,
	.translate = translate_capture,
};

static int translate_tags(const char *typed, struct translation *translation, struct error *err)
{
	/* From bit 1 on. */
	static const char *const tags[] = { "gfx", "input", "view",  "webview", "wm",
					    "am",  "sync",  "audio", "video" };
	unsigned int mask = 0;
	char hex[16];

	for (const char *at = typed; *(at += strspn(at, ", "));) {
		size_t size = strcspn(at, ", "), tag = 0;

		while (tag < ARRAY_SIZE(tags) &&
		       (strlen(tags[tag]) != size || strncasecmp(tags[tag], at, size) != 0))
			tag++;
		if (tag == ARRAY_SIZE(tags))
			return error_set(
				err, EINVAL,
				"unknown tag '%.*s': use gfx, input, view, webview, wm, am, "
				"sync, audio or video",
				(int)size, at);
		mask |= 2U << tag;
		at += size;
	}
	snprintf(hex, sizeof(hex), "0x%x", mask);
	STRING_LIST_ADD(&translation->instead, "adb", "shell", "setprop",
			"debug.atrace.tags.enableflags", hex);
	translation->afterword = "The tags take effect once the framework restarts: "
				 "adb shell stop; adb shell start";
	return 0;
}

static int translate_systrace(const struct old_command *old, struct translation *translation,
			      struct error *err)
{
	static const struct {
		char letter;
		const char *set;
	} additions[] = {
		{ 'f', "freq" }, { 'i', "idle" }, { 'l', "cpu-load" }, { 'w', "workqueue" }
	};
	struct string_list *record = &translation->record;

	if (old_flag(old, 'T', NULL))
		return translate_tags(old_flag(old, 'T', NULL), translation, err);
	STRING_LIST_ADD(record, "--adb", "--atrace", "-s",
			old_flag(old, 's', NULL) ? "markers" : "sched");
	for (size_t i = 0; i < ARRAY_SIZE(additions); i++)
		if (old_flag(old, additions[i].letter, NULL))
			STRING_LIST_ADD(record, "-s", additions[i].set);
	if ((old_flag(old, 't', NULL) &&
	     add_number(record, "-t", old_flag(old, 't', NULL), "s", 1, "--time", err) < 0) ||
	    (old_flag(old, 'b', NULL) &&
	     add_number(record, "--cpu-buffer", old_flag(old, 'b', NULL), "K", 1, "--buf-size",
			err) < 0))
		return error_result(err);
	string_list_add(record, "--with-text");
	add_output(record, old_flag(old, 'o', "trace.html"), "html");
	return 0;
}

const struct tool systrace = {
	.name = "systrace.py",
	.help = "[OPTION...]\n"
		"  -o FILE             Write the page there (default: trace.html)\n"
		"  -t, --time N        Record for N seconds\n"
		"  -b, --buf-size N    Use N KB for each CPU\n"
		"  -f, --cpu-freq      Add CPU frequencies\n"
		"  -i, --cpu-idle      Add CPU idle states\n"
		"  -l, --cpu-load      Add CPU load\n"
		"  -w, --workqueue     Add the kernel's work queues\n"
		"  -s, --no-cpu-sched  Leave out the scheduler\n"
		"  --set-tags A,B      Set the device's trace tags, and exit: gfx, input, view,\n"
		"                      webview, wm, am, sync, audio, video\n",
	.short_options = "o:t:b:filws",
	.long_options = (const struct option[]){ { "time", required_argument, NULL, 't' },
						 { "buf-size", required_argument, NULL, 'b' },
						 { "cpu-freq", no_argument, NULL, 'f' },
						 { "cpu-idle", no_argument, NULL, 'i' },
						 { "cpu-load", no_argument, NULL, 'l' },
						 { "workqueue", no_argument, NULL, 'w' },
						 { "no-cpu-sched", no_argument, NULL, 's' },
						 { "set-tags", required_argument, NULL, 'T' },
						 { 0 } },
	.translate = translate_systrace,
};
