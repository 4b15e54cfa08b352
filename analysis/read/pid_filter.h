/*
 * Works out from a trace's switches whether a pid filter chose them, and which threads it followed.
 * The kernel keeps a switch only if it follows one of its two threads.
 */
#pragma once

#include "analysis/read/trace.h"

struct pid_filter;

struct pid_filter *pid_filter_new(struct trace *trace);
void pid_filter_free(struct pid_filter *filter);

/* Feed these in order of time. NULL is a CPU's idle thread. */
void pid_filter_note_switch(struct pid_filter *filter, const struct event *event,
			    const struct listed_thread *prev, const struct listed_thread *next);
void pid_filter_note_loss(struct pid_filter *filter, const struct event *after);
/* The thread wrote an event that only a followed thread can leave beside the switches. */
void pid_filter_note_followed(struct pid_filter *filter, const struct listed_thread *thread);

/* Sets trace_info.pid_filtered, and each thread's `filtered_out`. */
void pid_filter_conclude(struct pid_filter *filter);
