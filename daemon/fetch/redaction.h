/* The redactor of one planned trace. */
#pragma once

#include "common/redact/redactor.h"
#include "daemon/fetch/subject.h"

/* Zeroed, it changes nothing. */
struct plan_redaction {
	struct redactor *redactor; /* NULL where the reader may see everything */
	char *kallsyms, *printk_formats;
};

/* It learns the excerpt's threads, symbols and formats. */
int plan_redaction_init(struct plan_redaction *redaction, const struct subject *subject,
			const struct excerpt *excerpt, struct error *err);
void plan_redaction_deinit(struct plan_redaction *redaction);

/* Passes whole pages on, each redacted. Zeroed but for its first three members, it is ready. */
struct page_filter {
	struct redactor *redactor;
	byte_sink *sink;
	void *context;
	uint8_t *pages;
	size_t capacity;
};

byte_sink page_filter_write;
void page_filter_deinit(struct page_filter *filter);
