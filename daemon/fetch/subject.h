/* A snapshot with its journals read: all that traces of it are made from. For one thread. */
#pragma once

#include "common/redact/redactor.h"
#include "daemon/fetch/kernel_symbols.h"
#include "daemon/store/excerpt.h"
#include "daemon/store/ledger.h"
#include "daemon/store/snapshot.h"
#include "daemon/store/thread_table.h"

/* What the capture says of its store, and what may be seen of it. */
struct subject_facts {
	struct interval interval; /* that every CPU covers */
	const char *clock;        /* a string that lasts for ever */
	bool date;
	bool same_boot;
	/* These two are of the reader. The policy outlasts the subject. */
	enum redaction redaction;
	const struct redaction_policy *policy;
};

/* Zeroed, it is fit for subject_deinit(). */
struct subject {
	const struct snapshot *snapshot;
	struct subject_facts facts;
	struct chunk_reader reader;
	struct journal_records catalog;
	struct ledger ledger;
	struct thread_table threads;
	struct kernel_symbols symbols;
};

/* Excerpts can then be taken of `wanted`, whose chunks it verifies, and of any part of that. */
int subject_load(struct subject *subject, struct snapshot *snapshot,
		 const struct subject_facts *facts, struct interval wanted, struct error *err);
void subject_deinit(struct subject *subject);

/* An interval of the subject. Zeroed, it is fit for excerpt_deinit(). */
struct excerpt {
	struct interval interval;
	struct stream_excerpt *streams; /* buffer by buffer */
	struct tally tally;             /* without the `ringtap` buffer, which is our own talk */
	struct mention_set mentions;
};

/* Also looks up the kernel addresses that it mentions. */
int excerpt_take(struct excerpt *excerpt, struct subject *subject, struct interval interval,
		 struct error *err);
void excerpt_deinit(struct excerpt *excerpt);

/* Whether a trace of the excerpt names that thread. */
bool excerpt_needs_thread(const struct excerpt *excerpt, const struct thread *thread);
/* Whether it describes the event that has this `format` file. */
bool excerpt_uses_format(const struct excerpt *excerpt, const char *format);
