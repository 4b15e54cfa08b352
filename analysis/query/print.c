#include "analysis/query/print.h"

#include "common/util/cli.h"
#include "common/util/json.h"
#include "common/util/terminal.h"
#include "common/util/units.h"

enum {
	MAX_INDENT = 40
};

void print_label(const struct node *node)
{
	cli_print_text(stdout, node->category);
	putchar(':');
	cli_print_text(stdout, node->name);
}

static void print_times(const struct node *node)
{
	const bool is_instant = node->end_ns == node->start_ns && !node->can_contain;

	printf("%14s %10s%c", format_seconds(node->start_ns).text,
	       is_instant ? "-" : format_time_ns(node->end_ns - node->start_ns).text,
	       node->unfinished ? '+' : ' ');
}

static void print_details(const struct node *node)
{
	print_label(node);
	if (node->id) {
		fputs("  id=", stdout);
		cli_print_text(stdout, node->id);
	}
	if (node->args) {
		fputs("  ", stdout);
		cli_print_text(stdout, node->args);
	}
	putchar('\n');
}

void print_list(const GPtrArray *nodes)
{
	if (nodes->len)
		printf("%14s %10s  %7s %7s  %s\n", "START", "DURATION", "PID", "TID", "SLICE");
	for (size_t i = 0; i < nodes->len && !ferror(stdout); i++) {
		const struct node *node = nodes->pdata[i];

		print_times(node);
		if (node->thread)
			printf(" %7d %7d  ", thread_pid(node->thread), node->thread->tid);
		else
			printf(" %7s %7s  ", "-", "-");
		print_details(node);
	}
}

static void print_heading(const struct node *node)
{
	if (!node->on_thread) {
		puts("Outside threads");
		return;
	}
	printf("Process %d, thread %d%s", thread_pid(node->thread), node->thread->tid,
	       *node->thread->name ? ": " : "");
	cli_print_text(stdout, node->thread->name);
	putchar('\n');
}

void print_trees(const GPtrArray *nodes)
{
	const struct node *before = NULL;

	for (size_t i = 0; i < nodes->len && !ferror(stdout); i++) {
		const struct node *node = nodes->pdata[i];

		if (!before || before->on_thread != node->on_thread ||
		    (node->on_thread && before->thread != node->thread))
			print_heading(node);
		print_times(node);
		printf(" %*s", 2 * (int)MIN(node->depth, MAX_INDENT), "");
		print_details(node);
		before = node;
	}
}

static struct json_object *node_json(const struct node *node)
{
	struct json_object *object = json_object_new_object();
	/* A slice's args may hold a Chrome file's bytes. */
	g_autofree char *args = g_utf8_make_valid(node->args ?: "{}", -1);

	json_set_uint(object, "ts_ns", node->start_ns);
	json_set_uint(object, "dur_ns", node->end_ns - node->start_ns);
	json_set_int(object, "pid", node->thread ? thread_pid(node->thread) : 0);
	json_set_int(object, "tid", node->thread ? node->thread->tid : 0);
	json_set_text(object, "thread", node->thread ? node->thread->name : "");
	json_set_text(object, "category", node->category);
	json_set_text(object, "name", node->name);
	json_set(object, "args", json_tokener_parse(args));
	json_set_uint(object, "depth", node->depth);
	if (node->id)
		json_set_text(object, "id", node->id);
	if (node->unfinished)
		json_set_bool(object, "unfinished", true);
	return object;
}

/* A node at a time, since there may be millions. */
void print_json(const GPtrArray *nodes)
{
	putchar('[');
	for (size_t i = 0; i < nodes->len && !ferror(stdout); i++) {
		CLEANUP(json_object_putp) struct json_object *object = node_json(nodes->pdata[i]);

		fputs(i ? ",\n  " : "\n  ", stdout);
		terminal_print(stdout, json_compact(object));
	}
	puts(nodes->len ? "\n]" : "]");
}
