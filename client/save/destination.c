#include "client/save/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "client/util/program.h"
#include "common/util/random.h"
#include "common/util/units.h"

void destination_options_table(struct destination_options *options,
			       struct poptOption table[DESTINATION_OPTION_ROWS])
{
	const struct poptOption rows[DESTINATION_OPTION_ROWS] = {
		{ "output", 'o', POPT_ARG_STRING, &options->path, 0,
		  "The file, or a folder for it; - is standard output. Its ending picks the "
		  "format: .dat, .dat.zst, .pftrace, .txt, .json, .html or .zip",
		  "FILE" },
		{ "format", 0, POPT_ARG_STRING, &options->format, 0, TRACE_FORMAT_NAMES, "FORMAT" },
		{ "symfs", 0, POPT_ARG_STRING, &options->symfs, 0,
		  "When converting, look for the device's binaries here", "FOLDER" },
		{ "slice", 0, POPT_ARG_STRING, &options->slice, 0,
		  "In .html and .pftrace, take each start of this slice as a frame", "NAME" },
		{ "with-text", 0, POPT_ARG_NONE, &options->with_text, 0,
		  "In .html, also hold the text that Perfetto and chrome://tracing open", NULL },
		{ "redact", 0, POPT_ARG_NONE, &options->redact, 0, REDACT_HELP, NULL },
		POPT_TABLEEND
	};

	memcpy(table, rows, sizeof(rows));
}

void destination_options_deinit(struct destination_options *options)
{
	free(options->path);
	free(options->format);
	free(options->symfs);
	free(options->slice);
}

void give_to_caller(int fd)
{
	uint64_t uid, gid;
	struct error unused;

	if (geteuid() != 0 || parse_count(getenv("SUDO_UID") ?: "", &uid, &unused) < 0 ||
	    parse_count(getenv("SUDO_GID") ?: "", &gid, &unused) < 0)
		return;
	/* FAT and squashed NFS refuse, and the trace is no worse for it. */
	if (fchown(fd, uid, gid) < 0)
		return;
}

int folder_make(const char *path, bool is_private, struct error *err)
{
	for (const char *end = path; *end;) {
		CLEANUP(freep) char *part = strndup(path, (end = strchrnul(end + 1, '/')) - path);

		if (part && mkdir(part, is_private ? 0700 : 0777) == 0 && !is_private) {
			CLEANUP(closep)
			int fd = open(part, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

			give_to_caller(fd);
		}
	}
	return access(path, W_OK) < 0 ? error_errno(err, "cannot write to the folder %s", path) : 0;
}

/* BASE plus `ending`, with a number between them if that name is taken. */
static char *unused_name(const char *base, const char *ending)
{
	struct stat unused;
	char number[16] = "", *name;

	for (unsigned int next = 2; asprintf(&name, "%s%s%s", base, number, ending) >= 0; next++) {
		if (lstat(name, &unused) < 0)
			return name;
		free(name);
		snprintf(number, sizeof(number), "-%u", next);
	}
	return NULL;
}

static char *default_name(const char *folder, const char *stem, const char *host,
			  const char *ending)
{
	char date[32], name[NAME_MAX - 32], base[PATH_MAX];
	time_t now = time(NULL);

	strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime(&now));
	if (host && strrchr(host, '@'))
		host = strrchr(host, '@') + 1;
	snprintf(name, sizeof(name), "%.80s-%.80s%s%s", stem, host ?: "", host ? "-" : "", date);
	for (char *odd = name; (odd = strpbrk(odd, "/:%[]"));)
		*odd = '_';
	snprintf(base, sizeof(base), "%s%s%s", folder,
		 *folder && folder[strlen(folder) - 1] != '/' ? "/" : "", name);
	return unused_name(base, ending);
}

bool destination_is_standard_output(const struct destination *destination)
{
	return strcmp(destination->path, "-") == 0;
}

int destination_choose(struct destination *destination, const struct destination_options *options,
		       const char *stem, const char *host, enum trace_format usual,
		       struct error *err)
{
	const char *path = options->path;
	struct stat status;
	bool named =
		path && (!strcmp(path, "-") || stat(path, &status) < 0 || !S_ISDIR(status.st_mode));

	if (path && !*path)
		return error_set(err, EINVAL, "the output file's name is empty");
	destination->format = usual;
	destination->redact = options->redact;
	if ((options->format || (named && strchr(basename(path), '.'))) &&
	    trace_format_choose(options->format, named ? path : "", &destination->format, err) < 0)
		return error_result(err);
	destination->path = named ? strdup(path)
				  : default_name(path ?: "", stem, options->redact ? NULL : host,
						 trace_format_ending(destination->format));
	if (!destination->path)
		return error_errno(err, "naming the output file");
	if (destination_is_standard_output(destination) && isatty(STDOUT_FILENO) &&
	    !trace_format_suits_terminal(destination->format))
		return error_set(err, EINVAL,
				 "standard output is a terminal: redirect it, or give -o FILE");
	if (options->symfs)
		string_list_addf(&destination->convert_options, "--symfs=%s", options->symfs);
	if (options->slice)
		string_list_addf(&destination->convert_options, "--slice=%s", options->slice);
	if (options->with_text)
		string_list_add(&destination->convert_options, "--with-text");
	return 0;
}

static bool is_stream(const struct destination *destination)
{
	struct stat status;

	return destination_is_standard_output(destination) ||
	       (stat(destination->path, &status) == 0 && !S_ISREG(status.st_mode));
}

static int open_beside(const struct destination *destination, const char *ending,
		       struct output_file *file, struct error *err)
{
	char base[PATH_MAX];

	if (is_stream(destination))
		snprintf(base, sizeof(base), "%s/ringtap-%08x", getenv("TMPDIR") ?: "/var/tmp",
			 random_suffix());
	else
		snprintf(base, sizeof(base), "%s%s.raw", *destination->path == '-' ? "./" : "",
			 destination->path);

	CLEANUP(freep) char *path = unused_name(base, ending);

	if (output_file_open(file, path ?: "", err) < 0)
		return error_result(err);
	/* The folder may be shared, or the file that this is for private. */
	fchmod(file->fd, 0600);
	give_to_caller(file->fd);
	return 0;
}

int destination_open_merge(struct destination *destination, struct error *err)
{
	if (destination->redact)
		string_list_add(&destination->convert_options, "--redact");
	return open_beside(destination, ".pftrace", &destination->merge, err);
}

static int open_for_conversion(struct destination *destination, enum trace_format arriving,
			       struct error *err)
{
	CLEANUP(output_file_deinit) struct output_file trial = OUTPUT_FILE_INIT;

	destination->converter = analysis_find("convert", err);
	if (!destination->converter)
		return error_set(
			err, ENOENT,
			"the format %s needs ringtap-analysis, which is not installed here; "
			"save %s and convert it elsewhere",
			trace_format_name(destination->format), trace_format_ending(arriving));
	if (!is_stream(destination) && output_file_open(&trial, destination->path, err) < 0)
		return error_result(err);
	return open_beside(destination, trace_format_ending(arriving), &destination->file, err);
}

int destination_open(struct destination *destination, enum trace_format arriving, bool convert,
		     struct error *err)
{
	bool compresses =
		arriving == TRACE_FORMAT_DAT && destination->format == TRACE_FORMAT_DAT_ZST;

	/* ringtapd redacts its own traces, by the device's policy. */
	if (destination->redact && arriving != TRACE_FORMAT_DAT &&
	    arriving != TRACE_FORMAT_DAT_ZST) {
		string_list_add(&destination->convert_options, "--redact");
		convert = true;
	}
	if (convert || (arriving != destination->format && !compresses))
		return open_for_conversion(destination, arriving, err);
	if (output_file_open(&destination->file, destination->path, err) < 0)
		return error_result(err);
	if (destination->file.target)
		give_to_caller(destination->file.fd);
	if (destination->format != TRACE_FORMAT_DAT_ZST)
		return 0;
	if (compresses && (destination->compressor = ZSTD_createCCtx()))
		ZSTD_CCtx_setParameter(destination->compressor, ZSTD_c_checksumFlag, 1);
	if (!compresses)
		destination->checker = ZSTD_createDCtx();
	destination->inside_frame = !compresses;
	if (!destination->compressor && !destination->checker)
		return error_set(err, ENOMEM, "out of memory");
	return 0;
}

static int write_out(struct destination *destination, const void *data, size_t size,
		     struct error *err)
{
	destination->size += size;
	return output_file_write(&destination->file, data, size, err);
}

static int compress(struct destination *destination, ZSTD_inBuffer in, ZSTD_EndDirective directive,
		    struct error *err)
{
	uint8_t packed[64 * KIB];
	size_t left;

	do {
		ZSTD_outBuffer out = { packed, sizeof(packed), 0 };

		left = ZSTD_compressStream2(destination->compressor, &out, &in, directive);
		if (ZSTD_isError(left))
			return error_set(err, EIO, "compressing: %s", ZSTD_getErrorName(left));
		if (write_out(destination, packed, out.pos, err) < 0)
			return error_result(err);
	} while (in.pos < in.size || (directive == ZSTD_e_end && left > 0));
	return 0;
}

/* Nobody states a compressed stream's size, so only unpacking it shows that it is whole. */
static int check(struct destination *destination, ZSTD_inBuffer in, struct error *err)
{
	uint8_t unpacked[64 * KIB];

	while (in.pos < in.size) {
		ZSTD_outBuffer out = { unpacked, sizeof(unpacked), 0 };
		size_t left = ZSTD_decompressStream(destination->checker, &out, &in);

		if (ZSTD_isError(left))
			return error_set(err, EIO, "the trace arrived damaged: %s",
					 ZSTD_getErrorName(left));
		destination->inside_frame = left > 0;
	}
	return 0;
}

int destination_write(struct destination *destination, const void *data, size_t size,
		      struct error *err)
{
	ZSTD_inBuffer in = { data, size, 0 };

	destination->received += size;
	if (destination->compressor)
		return compress(destination, in, ZSTD_e_continue, err);
	if (destination->checker && check(destination, in, err) < 0)
		return error_result(err);
	return write_out(destination, data, size, err);
}

int destination_commit(struct destination *destination, struct error *err)
{
	if (destination->inside_frame)
		return error_set(err, EIO,
				 "ringtapd cut the transfer short; its log gives the cause");
	if (destination->compressor &&
	    compress(destination, (ZSTD_inBuffer){ "", 0, 0 }, ZSTD_e_end, err) < 0)
		return error_result(err);
	return output_file_commit(&destination->merge, err)
		       ?: output_file_commit(&destination->file, err);
}

int destination_finish(struct destination *destination, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list argv = { 0 };
	const char *raw = destination->file.path, *merge = destination->merge.path;
	struct stat status;

	if (!destination->converter)
		return 0;
	STRING_LIST_ADD(&argv, destination->converter, "convert", raw, "--format",
			trace_format_name(destination->format));
	string_list_addf(&argv, "--output=%s", destination->path);
	string_list_extend(&argv, string_list_argv(&destination->convert_options));
	if (merge)
		string_list_addf(&argv, "--merge=%s", merge);
	if (program_run(string_list_argv(&argv), err) != 0)
		return error_set(err, EIO,
				 "converting failed; the trace itself is kept as '%s%s%s'", raw,
				 merge ? "', and Perfetto's, for --merge, as '" : "", merge ?: "");
	unlink(raw);
	if (merge)
		unlink(merge);
	destination->size = 0;
	if (is_stream(destination))
		return 0;

	CLEANUP(closep) int fd = open(destination->path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);

	give_to_caller(fd);
	if (stat(destination->path, &status) == 0)
		destination->size = status.st_size;
	return 0;
}

void destination_deinit(struct destination *destination)
{
	output_file_deinit(&destination->file);
	output_file_deinit(&destination->merge);
	string_list_clear(&destination->convert_options);
	ZSTD_freeCCtx(destination->compressor);
	ZSTD_freeDCtx(destination->checker);
	free(destination->path);
	free(destination->converter);
	*destination = DESTINATION_INIT;
}
