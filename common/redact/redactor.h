/*
 * Takes out of one trace what its reader may not see. The daemon and `convert` both use it. See
 * docs/redaction.md. For one thread.
 */
#pragma once

#include "common/redact/addresses.h"
#include "common/redact/pseudonyms.h"
#include "common/trace/page.h"

enum redaction {
	REDACT_NOTHING,
	REDACT_ADDRESSES, /* of the kernel, and whatever lies in padding */
	REDACT_ALL,       /* also all that the policy does not keep */
};

enum {
	RECENT_RECORDS = 2048,
	RECENT_RECORD_BYTES = 84,
};

struct redactor {
	enum redaction level;
	const struct redaction_policy *policy;
	struct addresses addresses;
	struct string_list dropped; /* phrases for the trace's `redaction` events */
	struct page_layout layout;
	/* Private. */
	struct pseudonyms pseudonyms;
	struct numbering daemons; /* the tids of ringtapd */
	uint32_t daemon_count;
	struct record_rule **rules; /* by event id */
	/* Most records repeat one that came shortly before. */
	struct recent_record {
		uint64_t fingerprint;
		uint32_t size;
		uint8_t bytes[RECENT_RECORD_BYTES];
	} recent[RECENT_RECORDS];
};

/* The policy and the two tables must outlive it. NULL when out of memory. */
struct redactor *redactor_new(enum redaction level, const struct redaction_policy *policy,
			      struct page_layout layout, struct span kallsyms,
			      struct span printk_formats);
void redactor_free(struct redactor *redactor);
DEFINE_CLEANUP(struct redactor *, redactor_free)

struct redactor_thread {
	int32_t tid, tgid, ppid;
	const char *comm, *cmdline;
};

/* Give it every thread of the trace before anything else. */
void redactor_learn_thread(struct redactor *redactor, const struct redactor_thread *thread);

/*
 * What an event or a field may show. These two note what is dropped. A `probe` is an event that a
 * user has defined and named. Under REDACT_ADDRESSES, a field that the policy lacks is unreviewed.
 */
bool redactor_admit_event(struct redactor *redactor, const char *system, const char *event,
			  bool is_probe);
enum treatment redactor_admit_field(struct redactor *redactor, const char *system,
				    const char *event, struct span field);

/* Writes what is left of text from the thread `tid`: at most `text.length` bytes, with no NUL. */
size_t redactor_write_text(struct redactor *redactor, enum treatment treatment, int32_t tid,
			   struct span text, char *out);

/* These give what is left of a header's texts, for the caller to free; NULL without memory. */
char *redactor_uname(const struct redactor *redactor, const char *uname);
char *redactor_cmdlines(struct redactor *redactor, struct span lines);

/* records.c */

/* Whether a format that it has been given is one whose events it keeps. */
static inline bool redactor_keeps_id(const struct redactor *redactor, uint16_t id)
{
	return redactor->rules[id];
}

/* Returns 1 if events of that format are kept, 0 if they are dropped, or -ENOMEM. */
int redactor_add_format(struct redactor *redactor, const char *system, struct span text);
/* Writes at most `size` bytes, and returns how many; 0 if the event is dropped. */
uint32_t redactor_write_record(struct redactor *redactor, const uint8_t *record, uint32_t size,
			       uint8_t *out);
/* `out` has room for two pages, and gets the result in its first. That may have no events. */
void redactor_write_page(struct redactor *redactor, const uint8_t *page, uint8_t *out);
