/* What the sentences of evidence are written with. evidence.c decides which are said. */
#pragma once

#include "analysis/frames/causes/habits.h"
#include "analysis/frames/causes/step.h"
#include "analysis/frames/causes/tally.h"

/* The steps of one cause in one thread, latest first. */
struct subject {
	enum frame_cause cause;
	const struct thread *thread;
	GArray *steps;
	const struct step *longest; /* NULL if there are no steps */
	uint64_t ns;
	uint64_t usual_ns; /* 0 where there is nothing to compare with */
};

struct writer {
	struct habits *habits;
	const struct timeline *timeline;
	struct frame_explanation *why;
	GPtrArray *lines;
	GString *line;
	/* Of the last subject. */
	const struct thread *by; /* whom it blamed, or NULL */
	GString *culprit;        /* see frame_explanation */
	const char *advice;      /* NULL for that of its cause */
};

#define say(writer, ...) g_string_append_printf((writer)->line, __VA_ARGS__)
#define blame(writer, ...) g_string_printf((writer)->culprit, __VA_ARGS__)

void end_line(struct writer *writer);
/* Notes an event that would have told more. */
void miss(struct writer *writer, const char *event);

struct label {
	char text[96];
};

/* "NAME (TID)", and the name alone. Both take NULL. */
struct label label(const struct thread *thread);
const char *name_of_thread(const struct thread *thread);
struct frame_thread keep_thread(const struct thread *thread, GStringChunk *strings);

/* "NAME (TID) VERB 12.0 ms (usually 3.0)" */
void say_spent(struct writer *writer, const struct subject *subject, const char *verb);
/* Names the threads with the greatest shares, and returns the first. */
const struct thread *say_rivals(struct writer *writer, struct tally *rivals);

/* Each says one sentence of a subject that has steps, without ending the line, and blames. */
typedef void sayer(struct writer *writer, const struct subject *subject);
/* In say_cpus.c. */
sayer say_running, say_preempted, say_throttled, say_interrupted, say_stopped, say_memory;
/* In say_sleeps.c. */
sayer say_blocked;
/* In say_devices.c. */
sayer say_disk, say_fence, say_gpu;

/* Adds ", in the kernel's FUNCTION" of the longest sleep, if the trace has that. */
void say_site(struct writer *writer, const struct subject *subject);
