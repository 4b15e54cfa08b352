/* Opening a file or a pipe, peeling its wrappers, and handing it to the reader of its format. */
#include "analysis/read/input/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

static int open_content(struct trace *trace, struct extent file, struct error *err)
{
	g_autofree char *bytes = g_malloc(INPUT_HEAD_SIZE);

	for (int wrappers = 0;; wrappers++) {
		const ssize_t got = extent_read(&file, 0, bytes, INPUT_HEAD_SIZE);
		const struct span head = { bytes, got };

		if (got < 0)
			return error_errno(err, "reading");
		if (!input_is_wrapped(head)) {
			const struct input_format *format = input_format_of(head);

			return format ? format->open(trace, file, err) : input_refuse(head, err);
		}
		if (wrappers == LIMIT_WRAPPERS)
			return error_set(err, EINVAL, "it is packed more than %d times over",
					 LIMIT_WRAPPERS);
		if (input_unwrap(trace, head, &file, err) < 0)
			return error_result(err);
	}
}

/* A pipe can be read only once. One that starts as no trace does may never end, so it is cut. */
static int spool_stream(struct trace *trace, struct extent *file, struct error *err)
{
	g_autofree char *block = g_malloc(INPUT_HEAD_SIZE);
	CLEANUP(fclosep) FILE *stream = fdopen(TAKE_FD(trace->fd), "r");
	size_t got;

	while (stream && (got = fread(block, 1, INPUT_HEAD_SIZE, stream)) > 0) {
		if (trace->spool.size == 0 && !input_is_recognised((struct span){ block, got }))
			return input_refuse((struct span){ block, got }, err);
		if (spool_write(&trace->spool, block, got, err) < 0)
			return error_result(err);
	}
	if (!stream || ferror(stream))
		return error_errno(err, "reading");
	return spool_extent(&trace->spool, 0, file, err);
}

static int open_file(struct trace *trace, int fd, struct error *err)
{
	struct extent file = { 0 };
	struct stat status;

	trace->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	if (trace->fd < 0 || fstat(trace->fd, &status) < 0)
		return error_set(err, errno, "%s", strerror(errno));
	if (S_ISDIR(status.st_mode))
		return error_set(err, EISDIR, "it is a folder");
	/* The files of tracefs claim to be empty. */
	if (S_ISREG(status.st_mode) && status.st_size > 0)
		file = extent_from((struct extent){ trace->fd, 0, status.st_size },
				   MAX(lseek(trace->fd, 0, SEEK_CUR), 0));
	else if (spool_stream(trace, &file, err) < 0)
		return error_result(err);
	trace->unpack_allowance = LIMIT_UNPACK_FREE + (LIMIT_UNPACK_RATIO + 1) * file.size;
	return open_content(trace, file, err);
}

int trace_open(const char *path, enum trace_use use, struct trace **out, struct error *err)
{
	if (strcmp(path, "-") == 0)
		return trace_open_fd(STDIN_FILENO, path, use, out, err);

	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? error_errno(err, "%s", path) : trace_open_fd(fd, path, use, out, err);
}

int trace_open_fd(int fd, const char *name, enum trace_use use, struct trace **out,
		  struct error *err)
{
	CLEANUP(trace_closep) struct trace *trace = trace_new(name);

	if (open_file(trace, fd, err) < 0)
		return error_prefix(err, "%s", trace->info.path);
	trace->info.buffers = (const char *const *)trace->buffers->pdata;
	trace->info.buffer_count = trace->buffers->len;
	trace->info.cpu_count = MAX(trace->info.cpu_count, 1);
	if (trace_counts_ticks(trace))
		trace_warn(trace, "its clock counts ticks of unknown length; each is shown as a "
				  "nanosecond, and no frame rate can be given");
	if (trace_inspect(trace, use, err) < 0)
		return error_prefix(err, "%s", trace->info.path);
	*out = TAKE(trace);
	return 0;
}
