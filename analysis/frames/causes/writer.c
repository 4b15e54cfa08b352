#include "analysis/frames/causes/writer.h"

enum {
	SHOWN_RIVALS = 2
};

void end_line(struct writer *writer)
{
	g_ptr_array_add(writer->lines, g_strdup(writer->line->str));
	g_string_truncate(writer->line, 0);
}

void miss(struct writer *writer, const char *event)
{
	const char **missing = writer->why->missing;
	size_t i = 0;

	while (missing[i] && strcmp(missing[i], event) != 0)
		i++;
	if (i + 1 < ARRAY_SIZE(writer->why->missing))
		missing[i] = event;
}

struct label label(const struct thread *thread)
{
	struct label label = { "an unknown thread" };

	if (thread)
		snprintf(label.text, sizeof(label.text), "%s (%d)",
			 *thread->name ? thread->name : "thread", thread->tid);
	return label;
}

const char *name_of_thread(const struct thread *thread)
{
	if (!thread || !*thread->name)
		return "an unnamed thread";
	return g_str_has_prefix(thread->name, "kworker/") ? "a kernel worker" : thread->name;
}

struct frame_thread keep_thread(const struct thread *thread, GStringChunk *strings)
{
	if (!thread)
		return (struct frame_thread){ .name = "" };
	return (struct frame_thread){ thread->tid,
				      g_string_chunk_insert_const(strings, thread->name) };
}

void say_spent(struct writer *writer, const struct subject *subject, const char *verb)
{
	say(writer, "%s %s %.1f ms", label(subject->thread).text, verb, in_ms(subject->ns));
	if (subject->usual_ns >= NS_PER_MS / 10 && subject->usual_ns < subject->ns)
		say(writer, " (usually %.1f)", in_ms(subject->usual_ns));
}

const struct thread *say_rivals(struct writer *writer, struct tally *rivals)
{
	for (size_t rank = 0; rank < SHOWN_RIVALS; rank++) {
		struct share share = tally_rank(rivals, rank);

		if (!share.amount || (rank && share.amount < rivals->total / 10))
			break;
		say(writer, "%s%s for %.1f ms", rank ? " and " : "", label(share.owner).text,
		    in_ms(share.amount));
	}
	return tally_rank(rivals, 0).owner;
}
