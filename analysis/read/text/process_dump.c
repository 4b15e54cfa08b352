/*
 *   USER  PID  PPID  VSZ  RSS  WCHAN  PC  S  NAME  COMM      a row for each process, then
 *   USER  PID  TID  CMD                                      a row for each thread
 *
 * It is taken after the trace, so what the events say of a thread outranks it.
 */
#include "analysis/read/bytes/reader.h"
#include "analysis/read/text/text.h"
#include "common/util/scan.h"

static bool is_visible(char c)
{
	return !is_blank(c);
}

static struct span scan_column(struct span *row)
{
	scan_blanks(row);
	return scan_while(row, is_visible);
}

static bool scan_id(struct span *row, int32_t *id)
{
	struct span column = scan_column(row);
	uint64_t number;

	if (!scan_number(&column, 10, &number) || column.length || number > INT32_MAX)
		return false;
	*id = (int32_t)number;
	return true;
}

/* WCHAN may be empty, so the name is found by the state's letter before it. */
static void read_process(struct trace *trace, struct listed_thread *process, struct span rest)
{
	struct span column;

	do
		column = scan_column(&rest);
	while (column.length && (column.length > 1 || !g_ascii_isalpha(column.data[0])));
	column = scan_column(&rest);
	/* A kernel thread's is in brackets, and is no command line. */
	if (!*process->cmdline && !span_starts_with(column, "["))
		process->cmdline = trace_intern(trace, column);
}

static void read_row(struct trace *trace, struct span row, bool is_of_thread)
{
	struct listed_thread *thread;
	int32_t pid, other;

	if (!scan_id(&row, &pid) || !scan_id(&row, &other) || !pid)
		return;
	thread = trace_add_thread(trace, is_of_thread ? other : pid, UINT64_MAX);
	if (!thread || (thread->tgid && thread->tgid != pid))
		return;
	thread->tgid = pid;
	if (!is_of_thread) {
		thread->ppid = other;
		read_process(trace, thread, row);
	} else if (!*thread->comm && !span_is(span_trim(row), "<...>")) {
		thread->comm = trace_intern(trace, span_trim(row));
	}
}

int process_dump_read(struct trace *trace, struct extent file, struct error *err)
{
	CLEANUP(reader_deinit) struct reader reader;
	bool is_of_threads = false;
	struct line line;

	reader_init(&reader, file);
	while (reader_line(&reader, &line)) {
		if (span_is(scan_column(&line.text), "USER"))
			is_of_threads = span_find(line.text, " TID ");
		else
			read_row(trace, line.text, is_of_threads);
	}
	return reader_check(&reader, err);
}
