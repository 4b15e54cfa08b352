#include "common/options/options.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "common/options/trigger_spec.h"
#include "common/util/units.h"

#define MS_PER_DAY (UINT64_C(24) * 3600 * 1000)
#define AT(member) .offset = offsetof(struct capture_options, member)

static const char *const modes[] = { "ring", "fill", "stream", NULL };
static const char *const clocks[] = { "mono", "mono_raw", "boot", "tai", "local", "global", NULL };

/* clang-format off */
const struct option_spec option_specs[OPTION_COUNT] = {
	[OPTION_NAME] = { "name", "name", .type = OPTION_TYPE_WORD, AT(name), .argument = "NAME",
		.help = "Name the capture" },
	[OPTION_SETS] = { "sets", "set", 's', .type = OPTION_TYPE_WORDS, AT(sets), .argument = "SET",
		.help = "Record these event sets; see `ringtap list`" },
	[OPTION_EVENTS] = { "events", "event", 'e', .type = OPTION_TYPE_WORDS, AT(events),
		.argument = "SYSTEM:EVENT", .help = "Record these events; * and ? match" },
	[OPTION_MODE] = { "mode", "mode", .type = OPTION_TYPE_WORD, AT(mode), .argument = "MODE",
		.help = "ring keeps the newest, fill stops when full, stream goes to disk",
		.fallback = "ring", .choices = modes },
	[OPTION_BUFFER] = { "buffer_bytes", "buffer", 'b', .type = OPTION_TYPE_SIZE, AT(buffer_bytes),
		.argument = "SIZE", .help = "Hold this much packed data; for a stream, 1G unless given",
		.fallback = "64M", .min = 4 * KIB, .max = 1024 * GIB },
	[OPTION_CPU_BUFFER] = { "cpu_buffer_bytes", "cpu-buffer", .type = OPTION_TYPE_SIZE,
		AT(cpu_buffer_bytes), .argument = "SIZE", .help = "Size of each CPU's kernel ring",
		.fallback = "4M", .min = 4 * KIB, .max = 16 * GIB },
	[OPTION_SUBBUFFER] = { "subbuffer_bytes", "subbuffer", .type = OPTION_TYPE_SIZE,
		AT(subbuffer_bytes), .argument = "SIZE",
		.help = "Size of the rings' pages, which bounds one event",
		.min = 4 * KIB, .max = 256 * KIB },
	[OPTION_DURATION] = { "duration_ms", "time", 't', .type = OPTION_TYPE_TIME, AT(duration_ms),
		.argument = "TIME", .help = "Stop after this long",
		.min = 1, .max = 365 * MS_PER_DAY, .zero_is_off = true },
	[OPTION_CLOCK] = { "clock", "clock", .type = OPTION_TYPE_WORD, AT(clock), .argument = "CLOCK",
		.help = "mono, mono_raw, boot, tai, local or global", .fallback = "mono",
		.choices = clocks },
	[OPTION_DATE] = { "date", "date", .type = OPTION_TYPE_SWITCH, AT(date), .implied = "yes",
		.help = "Have viewers show wall-clock times", .max = 1 },
	[OPTION_ARGUMENTS] = { "arguments", "arguments", .type = OPTION_TYPE_SWITCH, AT(arguments),
		.implied = "yes", .max = 1,
		.help = "Record whole command lines, with any secrets in them" },
	[OPTION_PIDS] = { "pids", "pid", .type = OPTION_TYPE_PIDS, AT(pids), .argument = "PID",
		.help = "Narrow scheduling and samples to these processes and their children",
		.min = 1, .max = 1 << 22 },
	[OPTION_MEMORY_PERIOD] = { "memory_period_ms", "memory-period", .type = OPTION_TYPE_TIME,
		AT(memory_period_ms), .argument = "TIME",
		.help = "Read memory and vmstat this often, or off", .fallback = "1s",
		.min = 10, .max = MS_PER_DAY, .zero_is_off = true },
	[OPTION_CPU_PERIOD] = { "cpu_period_ms", "cpu-period", .type = OPTION_TYPE_TIME,
		AT(cpu_period_ms), .argument = "TIME",
		.help = "Read CPU times and the fork count this often, or off", .fallback = "2500ms",
		.min = 10, .max = MS_PER_DAY, .zero_is_off = true },
	[OPTION_SAMPLE] = { "sample_hz", "sample", .type = OPTION_TYPE_NUMBER, AT(sample_hz),
		.argument = "HZ", .implied = "997", .help = "Sample call stacks; 997 a second if bare",
		.min = 1, .max = 100000, .zero_is_off = true },
	[OPTION_COUNTERS] = { "counters", "counter", .type = OPTION_TYPE_WORDS, AT(counters),
		.argument = "NAME", .help = "Record these performance counters on each CPU" },
	[OPTION_TRIGGERS] = { "triggers", "trigger", .type = OPTION_TYPE_LINES, AT(triggers),
		.argument = "SPEC",
		.help = "Save on hitch[:TIME], flip:TIME, slice:NAME:TIME, gpu-fault, "
			"marker:PATTERN or 'SYSTEM:EVENT [if FILTER]'" },
	[OPTION_BEFORE] = { "before_ms", "before", .type = OPTION_TYPE_TIME, AT(before_ms),
		.argument = "TIME", .help = "Save this long before a trigger", .fallback = "5s",
		.max = MS_PER_DAY },
	[OPTION_AFTER] = { "after_ms", "after", .type = OPTION_TYPE_TIME, AT(after_ms),
		.argument = "TIME", .help = "Save this long after a trigger", .fallback = "1s",
		.max = MS_PER_DAY },
	[OPTION_MIN_HISTORY] = { "min_history_ms", "min-history", .type = OPTION_TYPE_TIME,
		AT(min_history_ms), .argument = "TIME",
		.help = "Ignore triggers until this much is recorded", .fallback = "0",
		.max = MS_PER_DAY },
	[OPTION_COOLDOWN] = { "cooldown_ms", "cooldown", .type = OPTION_TYPE_TIME, AT(cooldown_ms),
		.argument = "TIME", .help = "Ignore triggers for this long after a saved interval",
		.fallback = "1s", .max = MS_PER_DAY },
	[OPTION_IDLE_GAP] = { "idle_gap_ms", "idle-gap", .type = OPTION_TYPE_TIME, AT(idle_gap_ms),
		.argument = "TIME", .help = "Judge gaps between frames by length: a longer one is idle",
		.min = 1, .max = MS_PER_DAY },
	[OPTION_SAVED_QUOTA] = { "saved_bytes", "saved-quota", .type = OPTION_TYPE_SIZE,
		AT(saved_bytes), .argument = "SIZE",
		.help = "Keep this much of what triggers saved, dropping the mildest",
		.fallback = "256M", .min = 4 * KIB, .max = 1024 * GIB },
	[OPTION_REPLACE] = { "replace", "replace", .type = OPTION_TYPE_SWITCH, AT(replace),
		.implied = "yes", .max = 1,
		.help = "If the name is in use, give that capture these options and keep its history" },
	[OPTION_STOP_WITH_CALLER] = { "stop_with_caller", .type = OPTION_TYPE_SWITCH,
		AT(stop_with_caller), .max = 1 },
};
/* clang-format on */

int capture_name_check(const char *name, size_t max_length, struct error *err)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (name[length] && strchr("_.-", name[length])))
		length++;
	if (name[length] || length == 0 || length > max_length || strchr(".-", *name))
		return error_set(err, EINVAL,
				 "'%.80s' is no capture name: use up to %zu letters, digits, '_', "
				 "'.' and '-', starting with neither of the last two",
				 name, max_length);
	return 0;
}

static int choose(const struct option_spec *spec, const char **text, struct error *err)
{
	CLEANUP(string_list_clear) struct string_list known = { 0 };

	for (const char *const *choice = spec->choices; *choice; choice++) {
		if (strcasecmp(*choice, *text) == 0) {
			*text = *choice;
			return 0;
		}
		string_list_add(&known, *choice);
	}
	return error_set(err, EINVAL, "'%.80s' is not one of %s", *text,
			 string_list_join(&known).text);
}

static int check_text(enum option_id id, const char *text, struct error *err)
{
	struct trigger_spec trigger;

	if (strlen(text) > OPTIONS_MAX_TEXT)
		return error_set(err, EINVAL, "is longer than %d bytes", OPTIONS_MAX_TEXT);
	if (!*text)
		return error_set(err, EINVAL, "is empty");
	for (const char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c))
			return error_set(err, EINVAL, "has a control character in it");
	if (id == OPTION_NAME)
		return capture_name_check(text, OPTIONS_MAX_NAME, err);
	return id == OPTION_TRIGGERS ? trigger_spec_parse(text, &trigger, err) : 0;
}

int options_set_text(struct capture_options *options, enum option_id id, const char *text,
		     struct error *err)
{
	const struct option_spec *spec = &option_specs[id];

	if (check_text(id, text, err) < 0 || (spec->choices && choose(spec, &text, err) < 0))
		return error_result(err);
	if (spec->type == OPTION_TYPE_WORD) {
		char **word = options_value(options, id);
		char *copy = strdup(text);

		if (!copy)
			return error_set(err, ENOMEM, "out of memory");
		free(*word);
		*word = copy;
	} else {
		struct string_list *list = options_value(options, id);

		if (list->count == OPTIONS_MAX_LIST)
			return error_set(err, EINVAL, "has more than %d items", OPTIONS_MAX_LIST);
		if (string_list_add(list, text) < 0)
			return error_set(err, ENOMEM, "out of memory");
	}
	options->given[id] = true;
	return 0;
}

static struct quantity format_number(enum option_type type, uint64_t number)
{
	struct quantity plain;

	if (type == OPTION_TYPE_SIZE)
		return format_size(number);
	if (type == OPTION_TYPE_TIME)
		return format_time_ns(number * NS_PER_MS);
	snprintf(plain.text, sizeof(plain.text), "%" PRIu64, number);
	return plain;
}

int options_set_number(struct capture_options *options, enum option_id id, uint64_t number,
		       struct error *err)
{
	const struct option_spec *spec = &option_specs[id];
	void *value = options_value(options, id);

	if ((number < spec->min && !(number == 0 && spec->zero_is_off)) || number > spec->max)
		return error_set(err, EINVAL, "must be from %s to %s",
				 format_number(spec->type, spec->min).text,
				 format_number(spec->type, spec->max).text);
	if (id == OPTION_SUBBUFFER && !powerof2(number))
		return error_set(err, EINVAL, "must be a power of two");
	if (spec->type == OPTION_TYPE_PIDS) {
		struct pid_list *pids = value;

		if (pids->count == OPTIONS_MAX_PIDS)
			return error_set(err, EINVAL, "has more than %d items", OPTIONS_MAX_PIDS);
		pids->items[pids->count++] = number;
	} else if (spec->type == OPTION_TYPE_SWITCH) {
		*(bool *)value = number;
	} else {
		*(uint64_t *)value = number;
	}
	options->given[id] = true;
	return 0;
}

static bool is_one_of(const char *text, const char *a, const char *b, const char *c)
{
	return !strcasecmp(text, a) || !strcasecmp(text, b) || !strcasecmp(text, c);
}

static int parse_number(const struct option_spec *spec, const char *typed, uint64_t *number,
			struct error *err)
{
	const bool is_switch = spec->type == OPTION_TYPE_SWITCH;

	if (spec->implied && is_one_of(typed, "on", "yes", "true"))
		typed = is_switch ? "1" : spec->implied;
	else if ((is_switch || spec->zero_is_off) && is_one_of(typed, "off", "no", "false"))
		typed = "0";
	if (spec->type == OPTION_TYPE_SIZE)
		return parse_size(typed, number, err);
	if (spec->type == OPTION_TYPE_TIME) {
		if (parse_time_ns(typed, number, err) < 0)
			return error_result(err);
		*number = *number / NS_PER_MS + (*number % NS_PER_MS != 0);
		return 0;
	}
	if (is_switch && strcmp(typed, "0") != 0 && strcmp(typed, "1") != 0)
		return error_set(err, EINVAL, "'%.80s' is neither yes nor no", typed);
	return parse_count(typed, number, err);
}

static int parse_one(struct capture_options *options, enum option_id id, const char *typed,
		     struct error *err)
{
	const struct option_spec *spec = &option_specs[id];
	uint64_t number;

	if (spec->type == OPTION_TYPE_WORD || spec->type == OPTION_TYPE_WORDS ||
	    spec->type == OPTION_TYPE_LINES)
		return options_set_text(options, id, typed, err);
	if (parse_number(spec, typed, &number, err) < 0)
		return error_set(err, EINVAL, "%s", err->message);
	return options_set_number(options, id, number, err);
}

int options_parse(struct capture_options *options, enum option_id id, const char *typed,
		  struct error *err)
{
	const enum option_type type = option_specs[id].type;
	CLEANUP(freep) char *copy = NULL;
	char *rest, *item;

	if (type != OPTION_TYPE_WORDS && type != OPTION_TYPE_PIDS)
		return parse_one(options, id, typed, err);
	copy = strdup(typed);
	if (!copy)
		return error_set(err, ENOMEM, "out of memory");
	item = strtok_r(copy, ", \t\r\n", &rest);
	if (!item)
		return error_set(err, EINVAL, "is empty");
	for (; item; item = strtok_r(NULL, ", \t\r\n", &rest))
		if (parse_one(options, id, item, err) < 0)
			return error_result(err);
	return 0;
}

int options_fill_defaults(struct capture_options *options, struct error *err)
{
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		if (options->given[id] || !option_specs[id].fallback)
			continue;
		if (options_parse(options, id, option_specs[id].fallback, err) < 0)
			return error_result(err);
		options->given[id] = false;
	}
	if (!options_given(options, OPTION_BUFFER) && strcmp(options->mode, "stream") == 0)
		options->buffer_bytes = GIB;
	return 0;
}

void options_inherit(struct capture_options *options, struct capture_options *from)
{
	static const size_t sizes[] = {
		[OPTION_TYPE_WORD] = sizeof(char *),
		[OPTION_TYPE_WORDS] = sizeof(struct string_list),
		[OPTION_TYPE_LINES] = sizeof(struct string_list),
		[OPTION_TYPE_SIZE] = sizeof(uint64_t),
		[OPTION_TYPE_TIME] = sizeof(uint64_t),
		[OPTION_TYPE_NUMBER] = sizeof(uint64_t),
		[OPTION_TYPE_SWITCH] = sizeof(bool),
		[OPTION_TYPE_PIDS] = sizeof(struct pid_list),
	};

	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const size_t size = sizes[option_specs[id].type];

		if (options_given(options, id) || !options_given(from, id))
			continue;
		memcpy(options_value(options, id), options_value(from, id), size);
		memset(options_value(from, id), 0, size);
		options->given[id] = true;
		from->given[id] = false;
	}
}

void options_deinit(struct capture_options *options)
{
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const enum option_type type = option_specs[id].type;

		if (type == OPTION_TYPE_WORD)
			freep(options_value(options, id));
		else if (type == OPTION_TYPE_WORDS || type == OPTION_TYPE_LINES)
			string_list_clear(options_value(options, id));
	}
	*options = (struct capture_options){ 0 };
}
