#include "common/redact/redactor.h"

#include "common/util/scan.h"

#define ALWAYS_DROPPED                                                                             \
	"users' names and markers, arguments, paths, the host's name, the boot id, trigger "       \
	"reasons, users' symbols and kernel addresses"

enum {
	KTHREADD_PID = 2,
	/* Who may call Mark could otherwise test guesses at other programs' markers. */
	REALM_OF_PROGRAMS = 0,
	REALM_OF_MARK,
};

struct redactor *redactor_new(enum redaction level, const struct redaction_policy *policy,
			      struct page_layout layout, struct span kallsyms,
			      struct span printk_formats)
{
	CLEANUP(redactor_freep) struct redactor *redactor = calloc(1, sizeof(*redactor));

	if (!redactor)
		return NULL;
	redactor->level = level;
	redactor->policy = redactor->pseudonyms.policy = policy;
	redactor->layout = layout;
	redactor->rules = calloc(UINT16_MAX + 1, sizeof(struct record_rule *));
	if (!redactor->rules || !addresses_init(&redactor->addresses, kallsyms, printk_formats) ||
	    (level == REDACT_ALL && string_list_add(&redactor->dropped, ALWAYS_DROPPED) < 0))
		return NULL;
	return TAKE(redactor);
}

void redactor_free(struct redactor *redactor)
{
	if (!redactor)
		return;
	for (size_t id = 0; redactor->rules && id <= UINT16_MAX; id++)
		if (redactor->rules[id])
			free(redactor->rules[id]);
	free(redactor->rules);
	addresses_deinit(&redactor->addresses);
	pseudonyms_deinit(&redactor->pseudonyms);
	numbering_deinit(&redactor->daemons);
	string_list_clear(&redactor->dropped);
	free(redactor);
}

void redactor_learn_thread(struct redactor *redactor, const struct redactor_thread *thread)
{
	/* The programs that the kernel runs are kthreadd's children too. */
	if (thread->ppid == KTHREADD_PID && thread->tid == thread->tgid && !*thread->cmdline)
		pseudonyms_keep_name(&redactor->pseudonyms, span_of(thread->comm));
	if (strcmp(thread->comm, "ringtapd") == 0)
		numbering_assign(&redactor->daemons, thread->tid, &redactor->daemon_count,
				 NUMBERING_LIMIT);
}

static void note_dropped(struct redactor *redactor, const char *phrase)
{
	if (!string_list_has(&redactor->dropped, phrase))
		string_list_add(&redactor->dropped, phrase);
}

bool redactor_admit_event(struct redactor *redactor, const char *system, const char *event,
			  bool is_probe)
{
	char phrase[256];

	if (redactor->level != REDACT_ALL ||
	    redaction_policy_keeps(redactor->policy, system, event))
		return true;
	snprintf(phrase, sizeof(phrase), "the event %s:%s", system, event);
	note_dropped(redactor, is_probe || !*system ? "other events" : phrase);
	return false;
}

enum treatment redactor_admit_field(struct redactor *redactor, const char *system,
				    const char *event, struct span field)
{
	const enum treatment treatment =
		redaction_policy_treatment(redactor->policy, system, event, field);
	char phrase[256];

	if (redactor->level != REDACT_ALL)
		return treatment == TREAT_DROP ? TREAT_UNREVIEWED : treatment;
	snprintf(phrase, sizeof(phrase), "the field %.*s of %s", (int)field.length, field.data,
		 event);
	if (treatment == TREAT_DROP)
		note_dropped(redactor, phrase);
	return treatment;
}

size_t redactor_write_text(struct redactor *redactor, enum treatment treatment, int32_t tid,
			   struct span text, char *out)
{
	if (redactor->level != REDACT_ALL || treatment == TREAT_TEXT ||
	    treatment == TREAT_ADDRESS) {
		memcpy(out, text.data, text.length);
		addresses_hide_in_text(&redactor->addresses, out, text.length);
		return text.length;
	}
	if (treatment == TREAT_DROP || treatment == TREAT_NUMBER || !text.length)
		return 0;

	const bool is_of_mark =
		treatment == TREAT_MARKER && numbering_find(&redactor->daemons, tid);

	return pseudonyms_write(&redactor->pseudonyms, treatment,
				is_of_mark ? REALM_OF_MARK : REALM_OF_PROGRAMS, text, out);
}

static bool is_version_character(char c)
{
	return is_digit(c) || c == '.';
}

/* "Linux HOST RELEASE MACHINE". Whoever built a kernel may have signed its release. */
char *redactor_uname(const struct redactor *redactor, const char *uname)
{
	const char *machine = strrchr(uname, ' ');
	struct span rest = span_of(uname), release;
	char *text;

	if (redactor->level != REDACT_ALL)
		return strdup(uname);
	if (!scan_literal(&rest, "Linux ") || !machine)
		return strdup("");
	rest = span_between(uname, machine);
	release = span_between((const char *)memrchr(rest.data, ' ', rest.length) ?: machine,
			       machine);
	scan_blanks(&release);
	release = scan_while(&release, is_version_character);
	return asprintf(&text, "Linux redacted %.*s%s", (int)release.length, release.data,
			machine) < 0
		       ? NULL
		       : text;
}

char *redactor_cmdlines(struct redactor *redactor, struct span lines)
{
	char *text = malloc(lines.length + 2), *end = text;

	while (text && lines.length) {
		struct span name = scan_until(&lines, '\n');
		const struct span tid = scan_while(&name, is_digit);

		if (!tid.length || !scan_literal(&name, " "))
			continue;
		end = mempcpy(end, tid.data, tid.length + 1);
		end += redactor_write_text(redactor, TREAT_NAME, 0, name, end);
		*end++ = '\n';
	}
	if (text)
		*end = '\0';
	return text;
}
