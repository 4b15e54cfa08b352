#include "common/util/ini_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <string.h>
#include <strings.h>

struct parse {
	const char *next, *end;
	const struct ini_schema *schema;
	void *context;
	struct error *err;
	int line, failed_line;
	int header_line; /* 0 if there is no header */
	bool may_be_title;
};

/* Gives inih one line, and counts it, since inih tells its handler no line numbers. */
static char *next_line(char *line, int capacity, void *stream)
{
	struct parse *parse = stream;
	const char *start = parse->next;
	size_t length = 0;

	if (start == parse->end || parse->failed_line)
		return NULL;
	while (start + length < parse->end && start[length] != '\n' && start[length] != '\r')
		length++;
	parse->next = start + length;
	if (parse->next < parse->end && *parse->next == '\r')
		parse->next++;
	if (parse->next < parse->end && *parse->next == '\n')
		parse->next++;
	parse->line++;
	if (length >= (size_t)capacity - 1) {
		error_format(parse->err, EINVAL, "the line is longer than %d bytes", capacity - 2);
		parse->failed_line = parse->line;
		return NULL;
	}
	memcpy(line, start, length);
	line[length] = '\0';
	parse->may_be_title = parse->line < parse->header_line && !strchr(line, '=');
	if (parse->may_be_title && !strchr(line, ':'))
		line[0] = '\0';
	return line;
}

static int handle_pair(void *user, const char *section, const char *name, const char *value)
{
	struct parse *parse = user;
	CLEANUP(freep) char *key = strdup(name), *copy = strdup(value);
	int result;

	section += strspn(section, " \t");
	if (!key || !copy) {
		result = error_errno(parse->err, "reading a line");
	} else if (*section && (strncasecmp(section, parse->schema->section,
					    MAX(strcspn(section, " \t"),
						strlen(parse->schema->section))) != 0)) {
		result = error_set(parse->err, EINVAL, "the section is [%s], and should be [%s]",
				   section, parse->schema->section);
	} else {
		for (char *c = key; *c; c++)
			*c = *c == '-' ? '_' : tolower((unsigned char)*c);
		result = parse->schema->set(parse->context, key, copy, parse->err);
		if (result == -ENOENT && parse->may_be_title)
			result = 0;
	}
	if (result < 0)
		parse->failed_line = parse->line;
	return result >= 0;
}

static int find_header_line(struct parse parse)
{
	CLEANUP(freep) char *line = malloc(INI_FILE_MAX_LINE);

	while (line && next_line(line, INI_FILE_MAX_LINE, &parse))
		if (line[strspn(line, " \t")] == '[')
			return parse.line;
	return 0;
}

int ini_text_parse(const char *name, const char *text, size_t size, const struct ini_schema *schema,
		   void *context, struct error *err)
{
	struct parse parse = {
		.next = text, .end = text + size, .schema = schema, .context = context, .err = err
	};
	int bad_line;

	if (memchr(text, '\0', size))
		return error_set(err, EINVAL, "%s: is UTF-16 or not text; save it as UTF-8", name);
	if (size >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0)
		parse.next += 3;
	parse.header_line = find_header_line(parse);

	ini_allow_multiline = false;
	ini_allow_inline_comments = false;
	ini_stop_on_first_error = true;
	ini_use_stack = false;
	ini_initial_alloc = ini_max_line = INI_FILE_MAX_LINE;
	bad_line = ini_parse_stream(next_line, &parse, handle_pair, &parse);
	if (parse.failed_line)
		return error_set(err, EINVAL, "%s:%d: %s", name, parse.failed_line, err->message);
	if (bad_line < 0)
		return error_set(err, ENOMEM, "%s: out of memory", name);
	if (bad_line)
		return error_set(err, EINVAL, "%s:%d: expected [%s] or KEY = VALUE", name, bad_line,
				 schema->section);
	return 0;
}

int ini_file_parse(int dir, const char *path, const struct ini_schema *schema, void *context,
		   struct error *err)
{
	CLEANUP(closep) int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
	CLEANUP(freep) char *text = fd < 0 ? NULL : malloc(INI_FILE_MAX_BYTES + 1);
	size_t size = 0;
	ssize_t got;

	if (!text)
		return error_errno(err, "cannot read %s", path);
	while ((got = read(fd, text + size, INI_FILE_MAX_BYTES + 1 - size)) > 0)
		size += got;
	if (got < 0)
		return error_errno(err, "cannot read %s", path);
	if (size > INI_FILE_MAX_BYTES)
		return error_set(err, EINVAL, "%s: is larger than 1 MiB", path);
	return ini_text_parse(path, text, size, schema, context, err);
}

char *ini_value_bare(char *value)
{
	char *end = value;
	char quote = 0;

	for (; *end; end++) {
		if (*end == '"' || (*end == '\'' && end == value) || (quote && *end == quote))
			quote = !quote ? *end : quote == *end ? 0 : quote;
		else if (!quote && strchr(";#", *end) &&
			 (end == value || isblank((unsigned char)end[-1])))
			break;
	}
	while (end > value && isblank((unsigned char)end[-1]))
		end--;
	*end = '\0';
	if (end - value >= 2 && strchr("\"'", *value) && strchr(value + 1, *value) == end - 1) {
		end[-1] = '\0';
		value++;
	}
	return value;
}
