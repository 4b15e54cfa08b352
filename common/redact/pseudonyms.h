/*
 * What stands for users' text in a redacted trace. The same text always gets the same stand-in,
 * which is never longer than the text, so a page of events is still one page.
 */
#pragma once

#include "common/redact/numbering.h"
#include "common/redact/policy.h"

enum {
	PSEUDONYM_MAX_LENGTH = 5,
	RECENT_TEXTS = 512,
	RECENT_TEXT_BYTES = 56,
};

/* Zeroed but for `policy`, it is ready. */
struct pseudonyms {
	const struct redaction_policy *policy;
	/* Private. */
	struct numbering numbers, kernel_names;
	uint32_t last[PSEUDONYM_MAX_LENGTH + 1]; /* by the length that a stand-in may have */
	uint32_t kernel_name_count;
	struct recent_text {
		uint64_t key;
		uint32_t length;
		char text[RECENT_TEXT_BYTES];
	} recent[RECENT_TEXTS];
};

void pseudonyms_deinit(struct pseudonyms *pseudonyms);
/* Call it before the first pseudonyms_write(). */
void pseudonyms_keep_name(struct pseudonyms *pseudonyms, struct span name);

/*
 * Writes at most `text.length` bytes, and returns how many. `treatment` is TREAT_NAME or one after
 * it. Texts of different `realm`s never share a pseudonym.
 */
size_t pseudonyms_write(struct pseudonyms *pseudonyms, enum treatment treatment, uint32_t realm,
			struct span text, char *to);
