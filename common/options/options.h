/*
 * The options of a capture. One table describes them for the command line, for profiles and for
 * the Start call, so the three cannot drift apart.
 */
#pragma once

#include <stdint.h>

#include "common/util/error.h"
#include "common/util/string_list.h"

enum {
	OPTIONS_MAX_LIST = 4096, /* items of one list */
	OPTIONS_MAX_TEXT = 1024, /* bytes of one item */
	OPTIONS_MAX_PIDS = 256,
	OPTIONS_MAX_NAME = 48,
};

enum option_id {
	OPTION_NAME,
	OPTION_SETS,
	OPTION_EVENTS,
	OPTION_MODE,
	OPTION_BUFFER,
	OPTION_CPU_BUFFER,
	OPTION_SUBBUFFER,
	OPTION_DURATION,
	OPTION_CLOCK,
	OPTION_DATE,
	OPTION_ARGUMENTS,
	OPTION_PIDS,
	OPTION_MEMORY_PERIOD,
	OPTION_CPU_PERIOD,
	OPTION_SAMPLE,
	OPTION_COUNTERS,
	OPTION_TRIGGERS,
	OPTION_BEFORE,
	OPTION_AFTER,
	OPTION_MIN_HISTORY,
	OPTION_COOLDOWN,
	OPTION_IDLE_GAP,
	OPTION_SAVED_QUOTA,
	OPTION_REPLACE,
	OPTION_STOP_WITH_CALLER,
	OPTION_COUNT
};

enum option_type {
	OPTION_TYPE_WORD,   /* char *; D-Bus s */
	OPTION_TYPE_WORDS,  /* struct string_list, typed with commas or spaces between; as */
	OPTION_TYPE_LINES,  /* struct string_list, typed one at a time; as */
	OPTION_TYPE_SIZE,   /* uint64_t bytes; t */
	OPTION_TYPE_TIME,   /* uint64_t milliseconds; t */
	OPTION_TYPE_NUMBER, /* uint64_t; u */
	OPTION_TYPE_SWITCH, /* bool; b */
	OPTION_TYPE_PIDS,   /* struct pid_list; au */
};

struct option_spec {
	const char *key;  /* in Start; profiles take it too, with a bare number */
	const char *flag; /* the long flag, and the key in profiles; NULL if there is none */
	char letter;
	bool zero_is_off; /* allows 0, "off" and "no", whatever `min` is */
	enum option_type type;
	size_t offset;
	const char *argument; /* for --help; NULL for a switch */
	const char *implied;  /* the value of the flag alone, if it may stand alone */
	const char *help;
	const char *fallback;       /* the default, as it would be typed */
	uint64_t min, max;          /* for numbers */
	const char *const *choices; /* for a word; ends with NULL */
};

extern const struct option_spec option_specs[OPTION_COUNT];

struct pid_list {
	uint32_t items[OPTIONS_MAX_PIDS];
	size_t count;
};

/* Zeroed, it has no option given. */
struct capture_options {
	char *name, *mode, *clock;
	struct string_list sets, events, counters, triggers;
	struct pid_list pids;
	uint64_t buffer_bytes, cpu_buffer_bytes, subbuffer_bytes, saved_bytes;
	uint64_t duration_ms, memory_period_ms, cpu_period_ms, sample_hz;
	uint64_t before_ms, after_ms, min_history_ms, cooldown_ms, idle_gap_ms;
	bool date, arguments, replace, stop_with_caller;
	bool given[OPTION_COUNT];
};

static inline bool options_given(const struct capture_options *options, enum option_id id)
{
	return options->given[id];
}

/* Where the value lives; its C type is the one that enum option_type names. */
static inline void *options_value(const struct capture_options *options, enum option_id id)
{
	return (char *)options + option_specs[id].offset;
}

/*
 * The setters check the value and mark the option as given. Lists grow, and other values are
 * replaced. Errors are EINVAL, and leave it to the caller to name the option.
 */
int options_parse(struct capture_options *options, enum option_id id, const char *typed,
		  struct error *err);
/* A word, or one more item of a list, exactly as given. */
int options_set_text(struct capture_options *options, enum option_id id, const char *text,
		     struct error *err);
/* Bytes, milliseconds, a number, 0 or 1 for a switch, or one more pid. */
int options_set_number(struct capture_options *options, enum option_id id, uint64_t number,
		       struct error *err);

/* Gives every option that was not given its default, without marking it. */
int options_fill_defaults(struct capture_options *options, struct error *err);
/* Moves over those options of `from` that `options` was not given: flags before a profile. */
void options_inherit(struct capture_options *options, struct capture_options *from);
void options_deinit(struct capture_options *options);

/* Capture names become path components. `max_length` is OPTIONS_MAX_NAME for a new capture. */
int capture_name_check(const char *name, size_t max_length, struct error *err);
