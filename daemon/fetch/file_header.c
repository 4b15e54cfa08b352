#include "daemon/fetch/file_header.h"

#include <errno.h>
#include <inttypes.h>

#include "common/trace/ringtap_events.h"
#include "common/trace/tracedat.h"
#include "common/util/units.h"
#include "daemon/store/catalog.h"

#define VERSION_TEXT "ringtap " RINGTAP_VERSION

struct parts {
	struct redactor *redactor; /* may be NULL */
	struct tracedat_header header;
	struct tracedat_format *formats;
	struct tracedat_buffer buffers[BUFFER_COUNT];
	struct tracedat_option options[4];
	uint64_t *cpu_bytes;
	char date[24];
	struct string_list texts; /* owns what the header points at */
	bool failed;
};

static void parts_deinit(struct parts *parts)
{
	free(parts->formats);
	free(parts->cpu_bytes);
	string_list_clear(&parts->texts);
}

static struct tracedat_bytes bytes_of(const char *text)
{
	return (struct tracedat_bytes){ text, strlen(text) };
}

/* Takes over `text`, which is NULL after a failure. */
static const char *own(struct parts *parts, char *text)
{
	const bool added = text && string_list_add(&parts->texts, text) == 0;

	free(text);
	parts->failed |= !added;
	return added ? parts->texts.items[parts->texts.count - 1] : "";
}

/* Leaves `lines` empty. */
static const char *concatenate(struct parts *parts, struct string_list *lines)
{
	char *text = string_list_concatenate(lines);

	string_list_clear(lines);
	return own(parts, text);
}

static void add_option(struct parts *parts, enum tracedat_option_id id, const char *text)
{
	if (parts->header.option_count < ARRAY_SIZE(parts->options))
		parts->options[parts->header.option_count++] =
			(struct tracedat_option){ id, { text, strlen(text) + 1 } };
}

static bool is_described(const struct parts *parts, const struct excerpt *excerpt, const char *text)
{
	struct event_format format;

	return excerpt_uses_format(excerpt, text) &&
	       (!parts->redactor ||
		(event_format_parse(&format, span_of(text), &(struct error){ 0 }) == 0 &&
		 redactor_keeps_id(parts->redactor, format.id)));
}

static int compare_systems(const void *a, const void *b)
{
	const struct tracedat_format *first = a, *second = b;

	return strcmp(first->system, second->system) ?: strcmp(first->text.data, second->text.data);
}

static void add_catalog(struct parts *parts, const struct subject *subject,
			const struct excerpt *excerpt)
{
	struct tracedat_header *header = &parts->header;
	struct journal_record record;
	const char *uname = NULL;
	size_t offset = 0;

	while (journal_records_next(&subject->catalog, &offset, &record)) {
		const char *system = NULL, *text = catalog_record_text(&record, &system);

		if (text && record.type == CATALOG_HEADER_PAGE)
			header->header_page = bytes_of(text);
		else if (text && record.type == CATALOG_HEADER_EVENT)
			header->header_event = bytes_of(text);
		else if (text && record.type == CATALOG_UNAME)
			uname = text;
		else if (text && system && is_described(parts, excerpt, text))
			parts->formats[header->format_count++] =
				(struct tracedat_format){ system, bytes_of(text) };
	}
	if (uname)
		add_option(parts, TRACEDAT_UNAME,
			   parts->redactor ? own(parts, redactor_uname(parts->redactor, uname))
					   : uname);
	/* The sampler's are in the catalog. */
	for (size_t i = 0; i < RINGTAP_FIRST_SAMPLER_EVENT; i++)
		if (mention_set_has(&excerpt->mentions,
				    mention_of(MENTION_EVENT_ID, ringtap_events[i].id)))
			parts->formats[header->format_count++] = (struct tracedat_format){
				OWN_SYSTEM,
				bytes_of(own(parts, own_event_format(&ringtap_events[i])))
			};
	qsort(parts->formats, header->format_count, sizeof(*parts->formats), compare_systems);
}

static void add_threads(struct parts *parts, const struct subject *subject,
			const struct excerpt *excerpt)
{
	struct string_list names = { 0 }, tgids = { 0 };

	for (size_t i = 0; i < subject->threads.count; i++) {
		const struct thread *thread = &subject->threads.items[i];
		char comm[THREAD_COMM_SIZE];

		/* These tables have one row for a tid, which goes to its last holder. */
		if (!excerpt_needs_thread(excerpt, thread) ||
		    thread->replaced_ns <= excerpt->interval.end_ns)
			continue;
		/* One line that libtraceevent cannot parse costs all the names after it. */
		memcpy(comm, thread->note.comm, sizeof(comm));
		for (char *newline = comm; (newline = strchr(newline, '\n'));)
			*newline = ' ';
		parts->failed |=
			string_list_addf(&names, "%d %s\n", thread->note.tid,
					 comm[strspn(comm, " \t\r\v\f")] ? comm : "<...>") < 0;
		parts->failed |= string_list_addf(&tgids, "%d %d\n", thread->note.tid,
						  thread->note.tgid) < 0;
	}

	const char *cmdlines = concatenate(parts, &names);

	parts->header.cmdlines = bytes_of(
		parts->redactor ? own(parts, redactor_cmdlines(parts->redactor, span_of(cmdlines)))
				: cmdlines);
	add_option(parts, TRACEDAT_TGIDS, concatenate(parts, &tgids));
}

static void add_symbols(struct parts *parts, const struct subject *subject,
			const struct excerpt *excerpt)
{
	char *kallsyms, *printk_formats;

	if (parts->redactor) {
		kallsyms = addresses_kallsyms(&parts->redactor->addresses);
		printk_formats = addresses_printk_formats(&parts->redactor->addresses);
	} else {
		kernel_symbols_select(&subject->symbols, &excerpt->mentions, &kallsyms,
				      &printk_formats);
	}
	parts->header.kallsyms = bytes_of(own(parts, kallsyms));
	parts->header.printk_formats = bytes_of(own(parts, printk_formats));
}

static void add_buffers(struct parts *parts, const struct excerpt *excerpt,
			const struct preamble *preamble)
{
	struct tracedat_header *header = &parts->header;

	for (enum buffer_id buffer = 0; buffer < BUFFER_COUNT; buffer++) {
		uint64_t *cpu_bytes = parts->cpu_bytes + (size_t)buffer * header->cpus;
		const struct stream_excerpt *streams =
			excerpt->streams + (size_t)buffer * header->cpus;
		bool any = buffer == BUFFER_MAIN;

		cpu_bytes[0] = preamble->buffers[buffer].size;
		for (uint32_t cpu = 0; cpu < header->cpus; cpu++) {
			cpu_bytes[cpu] += streams[cpu].pages * header->layout.size;
			any |= cpu_bytes[cpu] > 0;
		}
		if (any)
			parts->buffers[header->buffer_count++] =
				(struct tracedat_buffer){ buffer_name(buffer), cpu_bytes };
	}
}

int file_header_build(const struct subject *subject, const struct excerpt *excerpt,
		      const struct preamble *preamble, struct redactor *redactor, char **bytes,
		      size_t *size, struct error *err)
{
	const struct snapshot *snapshot = subject->snapshot;
	const size_t most_formats = subject->catalog.size / 16 + RINGTAP_EVENT_COUNT;
	CLEANUP(parts_deinit)
	struct parts parts = {
		.redactor = redactor,
		.formats = calloc(most_formats, sizeof(*parts.formats)),
		.cpu_bytes = calloc(snapshot_stream_count(snapshot), sizeof(*parts.cpu_bytes)),
	};

	if (!parts.formats || !parts.cpu_bytes)
		return error_set(err, ENOMEM, "out of memory for the trace's header");
	parts.header = (struct tracedat_header){ .layout = snapshot->layout,
						 .cpus = snapshot->cpus,
						 .clock = subject->facts.clock,
						 .formats = parts.formats,
						 .options = parts.options,
						 .buffers = parts.buffers };
	add_option(&parts, TRACEDAT_VERSION, VERSION_TEXT);
	snprintf(parts.date, sizeof(parts.date), "%s0x%" PRIx64,
		 preamble->realtime_offset_ns < 0 ? "-" : "",
		 (uint64_t)llabs(preamble->realtime_offset_ns) / NS_PER_US);
	if (subject->facts.date)
		add_option(&parts, TRACEDAT_DATE, parts.date);
	add_catalog(&parts, subject, excerpt);
	if (!parts.header.header_page.size || !parts.header.header_event.size)
		return error_set(err, EBADMSG,
				 "the store's catalog is damaged, and no longer describes the "
				 "kernel's pages");
	add_threads(&parts, subject, excerpt);
	add_symbols(&parts, subject, excerpt);
	add_buffers(&parts, excerpt, preamble);
	if (parts.failed)
		return error_set(err, ENOMEM, "out of memory for the trace's header");
	return tracedat_header_build(&parts.header, bytes, size, err);
}
