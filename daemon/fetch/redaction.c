#include "daemon/fetch/redaction.h"

#include <errno.h>

#include "common/trace/ringtap_events.h"
#include "daemon/store/catalog.h"

static bool add_formats(struct redactor *redactor, const struct subject *subject,
			const struct excerpt *excerpt)
{
	struct journal_record record;
	bool ok = true;

	for (size_t offset = 0; journal_records_next(&subject->catalog, &offset, &record);) {
		const char *system = NULL, *text = catalog_record_text(&record, &system);

		if (text && system && excerpt_uses_format(excerpt, text))
			ok &= redactor_add_format(redactor, system, span_of(text)) >= 0;
	}
	/* Which of these the preamble has is not known yet. */
	for (size_t i = 0; i < RINGTAP_FIRST_SAMPLER_EVENT; i++) {
		CLEANUP(freep) char *text = own_event_format(&ringtap_events[i]);

		ok &= text && redactor_add_format(redactor, OWN_SYSTEM, span_of(text)) >= 0;
	}
	return ok;
}

int plan_redaction_init(struct plan_redaction *redaction, const struct subject *subject,
			const struct excerpt *excerpt, struct error *err)
{
	const struct subject_facts *facts = &subject->facts;

	if (facts->redaction == REDACT_NOTHING)
		return 0;
	if (kernel_symbols_select(&subject->symbols, &excerpt->mentions, &redaction->kallsyms,
				  &redaction->printk_formats))
		redaction->redactor = redactor_new(
			facts->redaction, facts->policy, subject->snapshot->layout,
			span_of(redaction->kallsyms), span_of(redaction->printk_formats));
	if (!redaction->redactor || !add_formats(redaction->redactor, subject, excerpt))
		return error_set(err, ENOMEM, "out of memory for redacting the trace");
	addresses_hide_all_listed(&redaction->redactor->addresses);
	for (size_t i = 0; i < subject->threads.count; i++) {
		const struct thread *thread = &subject->threads.items[i];

		redactor_learn_thread(
			redaction->redactor,
			&(struct redactor_thread){ thread->note.tid, thread->note.tgid,
						   thread->note.ppid, thread->note.comm,
						   thread->cmdline });
	}
	return 0;
}

void plan_redaction_deinit(struct plan_redaction *redaction)
{
	redactor_free(redaction->redactor);
	free(redaction->kallsyms);
	free(redaction->printk_formats);
	*redaction = (struct plan_redaction){ 0 };
}

int page_filter_write(void *context, const void *data, size_t size, struct error *err)
{
	struct page_filter *filter = context;
	const size_t page_size = filter->redactor->layout.size;

	if (size + page_size > filter->capacity) {
		free(filter->pages);
		filter->pages = malloc(size + page_size);
		filter->capacity = filter->pages ? size + page_size : 0;
	}
	if (!filter->pages)
		return error_set(err, ENOMEM, "out of memory for redacting the trace");
	for (size_t at = 0; at < size; at += page_size)
		redactor_write_page(filter->redactor, (const uint8_t *)data + at,
				    filter->pages + at);
	return filter->sink(filter->context, filter->pages, size, err);
}

void page_filter_deinit(struct page_filter *filter)
{
	free(filter->pages);
}
