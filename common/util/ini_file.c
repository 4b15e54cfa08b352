#include "common/util/ini_file.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <ini.h>
#include <string.h>

struct parse {
	char *rest, *line;
	bool above_header;
	int number, failed_number; /* of lines; inih tells its handler none */
	const struct ini_schema *schema;
	void *context;
	struct error *err;
};

static char *trim(char *text)
{
	text += strspn(text, " \t\f\v"); /* inih takes each of these for an indentation */
	for (char *end = text + strlen(text); end > text && isblank((unsigned char)end[-1]);)
		*--end = '\0';
	return text;
}

/*
 * How inih treats long lines, indentation and " ;" is fixed when it is built. So it sees only as
 * much of a line as fits, unindented, and handle_pair() takes the value from the whole line.
 */
static char *next_line(char *start, int capacity, void *stream)
{
	struct parse *parse = stream;
	char *line = parse->rest, *end = line + strcspn(line, "\r\n");

	if (!*line || parse->failed_number)
		return NULL;
	parse->rest = end + (*end == '\r' && end[1] == '\n' ? 2 : *end != '\0');
	*end = '\0';
	parse->line = line = trim(line);
	parse->number++;
	parse->above_header &= *line != '[';
	snprintf(start, capacity - 2, "%s",
		 parse->above_header && !strpbrk(line, "=:") ? "" : line);
	return start;
}

static int handle_pair(void *user, const char *section, const char *name, UNUSED const char *start)
{
	struct parse *parse = user;
	const bool may_be_title = parse->above_header && !strchr(parse->line, '=');
	char key[128], heading[64];
	int result;

	snprintf(heading, sizeof(heading), "%s", section);
	snprintf(key, sizeof(key), "%s", name);
	for (char *c = key; *c; c++)
		*c = *c == '-' ? '_' : tolower((unsigned char)*c);
	if (*trim(heading) && strcasecmp(trim(heading), parse->schema->section) != 0)
		result = error_set(parse->err, EINVAL, "the section is [%s], and should be [%s]",
				   trim(heading), parse->schema->section);
	else
		result = parse->schema->set(parse->context, key,
					    trim(strpbrk(parse->line, "=:") + 1), parse->err);
	if (result < 0 && !(result == -ENOENT && may_be_title))
		parse->failed_number = parse->number;
	return !parse->failed_number;
}

int ini_text_parse(const char *name, const char *text, size_t size, const struct ini_schema *schema,
		   void *context, struct error *err)
{
	CLEANUP(freep) char *copy = strndup(text, size);
	struct parse parse = { copy, .schema = schema, .context = context, .err = err };
	int bad_line = -1;

	if (memchr(text, '\0', size))
		return error_set(err, EINVAL, "%s: is UTF-16 or not text; save it as UTF-8", name);
	if (copy) {
		parse.rest += strncmp(copy, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
		for (const char *at = parse.rest; *at; at += strcspn(at, "\r\n"))
			parse.above_header |= *(at += strspn(at, " \t\r\n")) == '[';
		bad_line = ini_parse_stream(next_line, &parse, handle_pair, &parse);
	}
	if (bad_line < 0)
		return error_set(err, ENOMEM, "%s: out of memory", name);
	if (bad_line && bad_line == parse.failed_number)
		return error_set(err, EINVAL, "%s:%d: %s", name, bad_line, err->message);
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
	*end = '\0';
	end = value + strlen(trim(value));
	if (end - value >= 2 && strchr("\"'", *value) && strchr(value + 1, *value) == end - 1) {
		end[-1] = '\0';
		value++;
	}
	return value;
}
