#include "analysis/query/print.h"

#include "common/util/cli.h"
#include "common/util/json.h"
#include "common/util/terminal.h"
#include "common/util/units.h"

enum {
	MAX_INDENT = 40
};

void print_label(const char *category, const char *name)
{
	cli_print_text(stdout, category);
	putchar(':');
	cli_print_text(stdout, name);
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
	print_label(node->category, node->name);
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

static void print_row(const struct printer *printer, const struct node *node)
{
	if (!printer->count)
		printf("%14s %10s  %7s %7s  %s\n", "START", "DURATION", "PID", "TID", "SLICE");
	print_times(node);
	if (node->thread)
		printf(" %7d %7d  ", thread_pid(node->thread), node->thread->tid);
	else
		printf(" %7s %7s  ", "-", "-");
	print_details(node);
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

static void print_branch(struct printer *printer, const struct node *node)
{
	const struct thread *thread = node->on_thread ? node->thread : NULL;

	if (TAKE_VALUE(printer->thread, thread) != thread || !printer->count)
		print_heading(node);
	print_times(node);
	printf(" %*s", 2 * (int)MIN(node->depth, MAX_INDENT), "");
	print_details(node);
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

static void print_element(const struct printer *printer, const struct node *node)
{
	CLEANUP(json_object_putp) struct json_object *object = node_json(node);

	fputs(printer->count ? ",\n  " : "[\n  ", stdout);
	terminal_print(stdout, json_compact(object));
}

void printer_add(struct printer *printer, const struct node *node)
{
	if (ferror(stdout))
		return;
	if (printer->style == PRINT_JSON)
		print_element(printer, node);
	else if (printer->style == PRINT_TREES)
		print_branch(printer, node);
	else
		print_row(printer, node);
	printer->count++;
}

void printer_finish(const struct printer *printer)
{
	if (printer->style == PRINT_JSON)
		puts(printer->count ? "\n]" : "[]");
}
