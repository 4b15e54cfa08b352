/* Fetches the saves that are new, and has ringtap-analysis explain each and rank them all. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <time.h>

#include "client/commands/commands.h"
#include "client/save/download.h"
#include "client/save/live_line.h"
#include "client/util/program.h"
#include "client/util/shell.h"
#include "common/util/span.h"
#include "common/util/units.h"

#define DIGEST_ENDING ".hitch.json"
#define REDACTED_DEVICE "redacted"
#define DATE_FORMAT "%Y%m%d-%H%M%S"

enum {
	DATE_LENGTH = sizeof("20261231-031500.123") - 1
};

DEFINE_CLEANUP(DIR *, closedir)

struct harvest {
	struct invocation *run;
	char *analysis;
	char *folder;
	bool keeps_traces;   /* else the folder is a cache, of the digests alone */
	char device[96];     /* as a part of file names */
	const char *capture; /* whose saves are wanted; NULL for all */
	char since[DATE_LENGTH + 1];
	struct string_list digests; /* of the saves that the device has */
	int redact;
	bool has_failed;
};

static void harvest_deinit(struct harvest *harvest)
{
	free(harvest->analysis);
	free(harvest->folder);
	string_list_clear(&harvest->digests);
}

/* In UTC, so that names sort by time. */
static void format_date(uint64_t ms, char date[DATE_LENGTH + 1])
{
	const time_t seconds = (time_t)(ms / 1000);
	struct tm parts;
	const size_t length =
		strftime(date, DATE_LENGTH + 1, DATE_FORMAT, gmtime_r(&seconds, &parts));

	snprintf(date + length, DATE_LENGTH + 1 - length, ".%03u", (unsigned int)(ms % 1000));
}

static int parse_since(const char *text, char date[DATE_LENGTH + 1], struct error *err)
{
	static const char *const formats[] = { "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S",
					       "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M", "%Y-%m-%d" };
	const uint64_t now = time(NULL);
	uint64_t age_ns;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct tm parts = { .tm_isdst = -1 };
		const char *end = strptime(text, formats[i], &parts);

		if (end && (!*end || strcmp(end, "Z") == 0)) {
			format_date(MAX(*end ? timegm(&parts) : mktime(&parts), 0) * UINT64_C(1000),
				    date);
			return 0;
		}
	}
	if (parse_time_ns(text, &age_ns, err) < 0)
		return error_set(
			err, EINVAL,
			"--since: '%s' is neither an age, as 8h, nor a time, as '2026-12-31 03:15'",
			text);
	format_date(now * 1000 - MIN(age_ns / NS_PER_MS, now * 1000), date);
	return 0;
}

/* Keeps the characters that mean nothing to a shell, a glob or a file system. */
static void make_plain(char *name)
{
	for (; *name; name++)
		if (!strchr("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-",
			    *name))
			*name = '_';
}

static int choose_folder(struct harvest *harvest, const char *output, struct error *err)
{
	const char *host = harvest->run->target.host, *cache = getenv("XDG_CACHE_HOME"),
		   *home = getenv("HOME");
	const bool has_cache = cache && *cache == '/';

	if (host)
		snprintf(harvest->device, sizeof(harvest->device), "%s",
			 strrchr(host, '@') ? strrchr(host, '@') + 1 : host);
	else
		gethostname(harvest->device, sizeof(harvest->device) - 1);
	make_plain(harvest->device);
	harvest->keeps_traces = output;
	if (!output && !has_cache && !home)
		return error_set(err, ENOENT, "HOME is not set, so give a folder with -o");
	if ((output ? asprintf(&harvest->folder, "%s%s", *output == '-' ? "./" : "", output)
		    : asprintf(&harvest->folder, "%s%s/ringtap/hitches/%s_%s",
			       has_cache ? cache : home, has_cache ? "" : "/.cache",
			       harvest->device, harvest->redact ? REDACTED_DEVICE : "")) < 0)
		harvest->folder = NULL;
	if (harvest->redact)
		snprintf(harvest->device, sizeof(harvest->device), REDACTED_DEVICE);
	return harvest->folder ? folder_make(harvest->folder, !output, err)
			       : error_errno(err, "naming the folder");
}

static char *path_of(const struct harvest *harvest, const struct capture_status *save,
		     const char *ending)
{
	char name[NAME_MAX - sizeof(DIGEST_ENDING)], date[DATE_LENGTH + 1], *path;

	format_date(save->saved_at_ms, date);
	snprintf(name, sizeof(name), "%s_%.80s_%s", harvest->device,
		 save->saved_at_ms ? save->parent : save->name, date);
	make_plain(name);
	return asprintf(&path, "%s/%s%s", harvest->folder, name, ending) < 0 ? NULL : path;
}

static char *opening_command(const struct harvest *harvest, const char *name, const char *page)
{
	const struct target *target = &harvest->run->target;
	const char *const options[][2] = { { "--ssh", target->host },
					   { "--ssh-command", target->ssh_command },
					   { "--remote-program", target->remote_program } };
	CLEANUP(string_list_clear) struct string_list words = { 0 };

	if (harvest->keeps_traces)
		return shell_join((const char *const[]){
			"xdg-open", harvest->redact ? basename(page) : page, NULL });
	string_list_add(&words, "ringtap");
	for (size_t i = 0; i < ARRAY_SIZE(options) && !harvest->redact; i++)
		if (options[i][1])
			STRING_LIST_ADD(&words, options[i][0], options[i][1]);
	STRING_LIST_ADD(&words, "fetch", name, "-o");
	string_list_addf(&words, "%s.html", name);
	if (harvest->redact)
		string_list_add(&words, "--redact");
	return shell_join(string_list_argv(&words));
}

static void hand_over(const struct harvest *harvest, const char *path)
{
	CLEANUP(closep)
	int fd = harvest->keeps_traces ? open(path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC) : -1;

	give_to_caller(fd);
}

static int digest(struct harvest *harvest, const struct capture_status *save,
		  const char *digest_path, struct error *err)
{
	CLEANUP(freep)
	char *trace = path_of(harvest, save, ".dat.zst"), *page = path_of(harvest, save, ".html");
	CLEANUP(freep) char *command = page ? opening_command(harvest, save->name, page) : NULL;
	CLEANUP(destination_deinit) struct destination destination = DESTINATION_INIT;
	CLEANUP(summary_deinit) struct summary summary = { .quiet = true };
	CLEANUP(string_list_clear) struct string_list argv = { 0 };
	int status;

	if (!trace || !command)
		return error_set(err, ENOMEM, "out of memory");
	if (destination_choose(
		    &destination,
		    &(struct destination_options){ .path = trace, .redact = harvest->redact }, "",
		    NULL, TRACE_FORMAT_DAT_ZST, err) < 0 ||
	    destination_open(&destination, TRACE_FORMAT_DAT, false, err) < 0 ||
	    download(&harvest->run->session, save->name, &(struct fetch_limits){ 0 }, &destination,
		     &summary, err) < 0)
		return error_result(err);
	STRING_LIST_ADD(&argv, harvest->analysis, "digest-save", "--", trace, digest_path,
			harvest->keeps_traces ? page : "", save->name,
			harvest->redact ? "" : save->reason);
	string_list_addf(&argv, "%" PRIu64, save->saved_at_ms);
	string_list_add(&argv, command);
	status = program_run(string_list_argv(&argv), err);
	if (!harvest->keeps_traces)
		unlink(trace);
	hand_over(harvest, page);
	hand_over(harvest, digest_path);
	return status ? error_set(err, status > 128 ? EINTR : EIO, "it could not be explained") : 0;
}

static bool is_recent(const struct harvest *harvest, const char *digest_path)
{
	const size_t length = strlen(digest_path), tail = DATE_LENGTH + strlen(DIGEST_ENDING);

	return length >= tail && strcmp(digest_path + length - tail, harvest->since) >= 0;
}

/* One that the quota has dropped meanwhile is no failure. */
static int gather(struct harvest *harvest, const struct listing *listing, struct error *err)
{
	for (size_t i = 0; i < listing->count; i++) {
		const struct capture_status *save = &listing->captures[i];
		CLEANUP(freep) char *path = path_of(harvest, save, DIGEST_ENDING);

		if (strcmp(save->state, "saved") != 0 || !path)
			continue;
		string_list_add(&harvest->digests, path);
		if ((harvest->capture && strcmp(save->parent, harvest->capture) != 0) ||
		    !is_recent(harvest, path) || access(path, F_OK) == 0)
			continue;
		live_line_show("Explaining save %zu of %zu", i + 1, listing->count);
		if (digest(harvest, save, path, err) == 0 || err->code == ENOENT)
			continue;
		live_line_clear();
		if (harvest->run->session.broken || err->code == EINTR || err->code == ENOSPC)
			return error_result(err);
		cli_warn("%s is left out: %s", save->name, err->message);
		harvest->has_failed |= err->code != EACCES;
	}
	live_line_clear();
	return 0;
}

static void tell_what_was_not_kept(const struct harvest *harvest, const struct listing *listing)
{
	for (const struct capture_status *each = listing->captures;
	     each < listing->captures + listing->count; each++)
		if ((each->dropped_saves || each->skipped_hits) &&
		    (!harvest->capture || strcmp(each->name, harvest->capture) == 0))
			cli_warn("%s has dropped its %" PRIu64
				 " mildest saves, and skipped %" PRIu64 " hits",
				 each->name, each->dropped_saves, each->skipped_hits);
}

static bool knows_capture(const struct listing *listing, const char *name)
{
	for (size_t i = 0; i < listing->count; i++)
		if (strcmp(listing->captures[i].name, name) == 0 ||
		    strcmp(listing->captures[i].parent, name) == 0)
			return true;
	return false;
}

/* A folder's page is of all that it holds, from any device. A cache forgets what the device has. */
static void add_digests(struct harvest *harvest, struct string_list *argv)
{
	CLEANUP(closedirp) DIR *listing = opendir(harvest->folder);
	const struct dirent *entry;
	char part[96];

	snprintf(part, sizeof(part), "_%s_", harvest->capture ?: "");
	make_plain(part);
	while (listing && (entry = readdir(listing))) {
		const char *ending = strstr(entry->d_name, DIGEST_ENDING);
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", harvest->folder, entry->d_name);
		if (!ending || ending[strlen(DIGEST_ENDING)] || !is_recent(harvest, path) ||
		    (harvest->redact &&
		     !span_starts_with(span_of(entry->d_name), REDACTED_DEVICE "_")))
			continue;
		if (!harvest->keeps_traces && !string_list_has(&harvest->digests, path))
			unlink(path);
		else if (!harvest->capture || strstr(entry->d_name, part))
			string_list_add(argv, path);
	}
}

static int rank(struct harvest *harvest, const char *format, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list argv = { 0 };
	char page[PATH_MAX];
	int status;

	snprintf(page, sizeof(page), "%s/index.html", harvest->folder);
	STRING_LIST_ADD(&argv, harvest->analysis, "rank-digests", format);
	if (harvest->keeps_traces)
		STRING_LIST_ADD(&argv, "--page", page);
	add_digests(harvest, &argv);
	status = program_run(string_list_argv(&argv), err);
	hand_over(harvest, page);
	if (status == 0 && harvest->keeps_traces)
		fprintf(stderr, "Wrote %s\n", page);
	return status || harvest->has_failed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int command_hitches(int argc, const char **argv)
{
	CLEANUP(invocation_deinit) struct invocation run = { 0 };
	CLEANUP(harvest_deinit) struct harvest harvest = { .run = &run };
	CLEANUP(listing_deinit) struct listing listing = { 0 };
	CLEANUP(freep) char *output = NULL, *since = NULL;
	int json = 0, csv = 0;
	const struct poptOption options[] = {
		{ "since", 0, POPT_ARG_STRING, &since, 0,
		  "Only saves of the last TIME, as 8h; or from a date and time", "TIME" },
		{ "output", 'o', POPT_ARG_STRING, &output, 0,
		  "Keep the traces here, with a page that links to the viewer of each", "FOLDER" },
		{ "json", 0, POPT_ARG_NONE, &json, 0, "Print a row for each hitch, as JSON", NULL },
		{ "csv", 0, POPT_ARG_NONE, &csv, 0, "The same as CSV", NULL },
		{ "redact", 0, POPT_ARG_NONE, &harvest.redact, 0, REDACT_HELP, NULL },
		POPT_TABLEEND
	};
	const struct cli_syntax syntax = { "[OPTION...] [CAPTURE]",
					   "Explains what triggers have saved, and ranks it by the "
					   "time lost. Only new saves are fetched.",
					   options, .max_arguments = 1 };
	struct error err;

	invocation_parse(&run, syntax, argc, argv);
	harvest.capture = run.cli.arguments[0];
	if (json && csv)
		return cli_usage_error(&run.cli, "choose one of --json and --csv");
	if (output && !*output)
		return cli_usage_error(&run.cli, "the folder's name is empty");
	if (since && parse_since(since, harvest.since, &err) < 0)
		return cli_usage_error(&run.cli, "%s", err.message);
	if (!(harvest.analysis = analysis_find("hitches", &err)) ||
	    choose_folder(&harvest, output, &err) < 0 || invocation_connect(&run, &err) < 0 ||
	    tracer_list_captures(&run.session, (const char *const[]){ NULL }, &listing, &err) < 0)
		return cli_fail(&err);
	if (harvest.capture && !knows_capture(&listing, harvest.capture)) {
		error_format(&err, ENOENT, "there is no capture '%s', and no save of one",
			     harvest.capture);
		return cli_fail(&err);
	}
	if (gather(&harvest, &listing, &err) < 0)
		return cli_fail(&err);
	session_close(&run.session);
	tell_what_was_not_kept(&harvest, &listing);
	return rank(&harvest, json ? "--json" : csv ? "--csv" : NULL, &err);
}
