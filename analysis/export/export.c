#include "analysis/export/export.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>

#include "analysis/read/bytes/spool.h"
#include "analysis/read/redact/redact.h"
#include "common/util/output_file.h"
#include "common/util/units.h"

static exporter *const exporters[TRACE_FORMAT_COUNT] = {
	[TRACE_FORMAT_DAT] = export_dat,           [TRACE_FORMAT_DAT_ZST] = export_dat_zst,
	[TRACE_FORMAT_DAT7] = export_dat7,         [TRACE_FORMAT_GPUVIS] = export_gpuvis,
	[TRACE_FORMAT_TEXT] = export_text,         [TRACE_FORMAT_JSON] = export_json,
	[TRACE_FORMAT_PERFETTO] = export_perfetto, [TRACE_FORMAT_ZIP] = export_zip,
	[TRACE_FORMAT_HTML] = export_html,
};

enum trace_use export_use(enum trace_format format)
{
	return format == TRACE_FORMAT_DAT || format == TRACE_FORMAT_DAT_ZST ||
			       format == TRACE_FORMAT_DAT7
		       ? TRACE_USE_EVENTS
		       : TRACE_USE_THREADS;
}

exporter *export_find(enum trace_format format)
{
	return exporters[format];
}

/* Behind the exporter's stream. It keeps the cause of the first failure, which stdio would lose. */
struct destination {
	struct output_file *file;
	size_t unsynced; /* written since the disk was last told to begin */
	bool failed;
	struct error failure;
};

static ssize_t destination_write(void *cookie, const char *data, size_t size)
{
	struct destination *to = cookie;

	if (!to->failed && output_file_write(to->file, data, size, &to->failure) < 0)
		to->failed = true;
	/* The commit waits for the disk, which had better work meanwhile. It also reports errors.
	 */
	if (to->file->target && (to->unsynced += size) >= 8 * MIB) {
		(void)sync_file_range(to->file->fd, 0, 0, SYNC_FILE_RANGE_WRITE);
		to->unsynced = 0;
	}
	return to->failed ? 0 : (ssize_t)size;
}

/* A page is made to be passed around, whoever recorded it. */
static int redact(struct trace **trace, enum trace_format format,
		  const struct export_options *options, struct error *err)
{
	if (options->redact)
		return trace_redact(trace, REDACT_ALL, options->policy_dir ?: REDACTION_POLICY_DIR,
				    err);
	return format == TRACE_FORMAT_HTML ? trace_redact(trace, REDACT_ADDRESSES, NULL, err) : 0;
}

/* Only Perfetto's format joins two traces, so any other is made from that, read back. */
static int merge_first(struct trace **trace, const struct export_options *options,
		       struct error *err)
{
	CLEANUP(spool_deinit) struct spool spool = { 0 };
	struct trace *merged;
	struct extent written;

	if (spool_write(&spool, "", 0, err) < 0 ||
	    export_perfetto(*trace, options, spool.file, err) < 0 ||
	    spool_extent(&spool, 0, &written, err) < 0)
		return error_result(err);
	if (ferror(spool.file) || lseek(written.fd, 0, SEEK_SET) < 0)
		return error_set(err, EIO, "writing a temporary file failed");
	if (trace_open_fd(written.fd, trace_info(*trace)->path, TRACE_USE_THREADS, &merged, err) <
	    0)
		return error_result(err);
	trace_close(TAKE_VALUE(*trace, merged));
	return 0;
}

int export_trace(struct trace **trace, enum trace_format format,
		 const struct export_options *options, const char *path, struct error *err)
{
	const size_t buffer_size = 256 * KIB;
	CLEANUP(output_file_deinit) struct output_file file = OUTPUT_FILE_INIT;
	CLEANUP(freep) char *buffer = malloc(buffer_size);
	struct destination to = { .file = &file };
	struct export_options rest = *options;
	FILE *out;
	int result;

	if (!exporters[format])
		return error_set(err, ENOTSUP, "cannot write %s", trace_format_name(format));
	if (output_file_open(&file, path, err) < 0)
		return error_result(err);
	if (file.terminal && !trace_format_suits_terminal(format))
		return error_set(err, EINVAL,
				 "%s is a terminal: redirect it, or give -o FILE or --format text",
				 file.path);
	if (options->merge && (options->redact || format != TRACE_FORMAT_PERFETTO)) {
		if (merge_first(trace, options, err) < 0)
			return error_result(err);
		rest.merge = NULL;
	}
	if (redact(trace, format, options, err) < 0)
		return error_result(err);
	out = fopencookie(&to, "w", (cookie_io_functions_t){ .write = destination_write });
	if (!out)
		return error_errno(err, "opening %s", path);
	setvbuf(out, buffer, _IOFBF, buffer_size);
	__fsetlocking(out, FSETLOCKING_BYCALLER);

	result = exporters[format](*trace, &rest, out, err);
	fclose(out);
	if (to.failed) {
		*err = to.failure;
		return error_result(err);
	}
	return result < 0 ? result : output_file_commit(&file, err);
}
