/* The parts of the command line that several commands share. */
#include <errno.h>
#include <fnmatch.h>

#include "client/agent/agent.h"
#include "client/commands/commands.h"
#include "common/options/profile.h"

void invocation_parse(struct invocation *invocation, struct cli_syntax syntax, int argc,
		      const char **argv)
{
	struct poptOption *row = invocation->table;
	struct error err;

	target_options(&invocation->target, invocation->target_table);
	if (syntax.options)
		*row++ = (struct poptOption)OPTION_GROUP(syntax.options, NULL);
	*row = (struct poptOption)OPTION_GROUP(invocation->target_table, "Another device:");
	syntax.options = invocation->table;
	cli_parse(&invocation->cli, &syntax, argc, argv);
	if (target_check(&invocation->target, &err) < 0)
		exit(cli_usage_error(&invocation->cli, "%s", err.message));
}

int invocation_connect(struct invocation *invocation, struct error *err)
{
	invocation->target.local_agent = agent_serve;
	return session_open(&invocation->session, &invocation->target, err);
}

static void add_once(struct string_list *names, const char *name)
{
	if (!string_list_has(names, name))
		string_list_add(names, name);
}

int invocation_list_names(struct invocation *invocation, struct string_list *names,
			  struct error *err)
{
	CLEANUP(listing_deinit) struct listing all = { 0 };

	for (const char **word = invocation->cli.arguments; *word; word++) {
		bool has_matched = !is_glob(*word);

		if (has_matched)
			add_once(names, *word);
		else if (!all.json &&
			 tracer_list_captures(&invocation->session, (const char *const[]){ NULL },
					      &all, err) < 0)
			return error_result(err);
		for (size_t i = 0; is_glob(*word) && i < all.count; i++) {
			if (fnmatch(*word, all.captures[i].name, 0) != 0)
				continue;
			add_once(names, all.captures[i].name);
			has_matched = true;
		}
		if (!has_matched)
			return error_set(err, ENOENT, "no capture matches '%s'", *word);
	}
	return 0;
}

void invocation_deinit(struct invocation *invocation)
{
	session_close(&invocation->session);
	cli_deinit(&invocation->cli);
	free(invocation->target.host);
	free(invocation->target.ssh_command);
	free(invocation->target.remote_program);
}

static void take_flag(UNUSED poptContext context, UNUSED enum poptCallbackReason reason,
		      const struct poptOption *row, const char *typed, const void *data)
{
	struct capture_flags *flags = (struct capture_flags *)data;
	enum option_id id = row->val - 1;
	struct error err;

	if (row->val == 0 || flags->mistake.code)
		return;
	if (!option_specs[id].argument || !typed)
		typed = option_specs[id].implied;
	if (options_parse(&flags->options, id, typed, &err) < 0)
		error_format(&flags->mistake, EINVAL, "--%s: %s", row->longName, err.message);
}

struct poptOption *capture_flags_table(struct capture_flags *flags)
{
	struct poptOption *row = flags->table;

	*row++ = (struct poptOption){ .argInfo = POPT_ARG_CALLBACK,
				      .arg = take_flag,
				      .descrip = (const char *)flags };
	for (enum option_id id = 0; id < OPTION_COUNT; id++) {
		const struct option_spec *spec = &option_specs[id];
		unsigned int kind = !spec->argument ? POPT_ARG_NONE
				    : spec->implied ? POPT_ARG_STRING | POPT_ARGFLAG_OPTIONAL
						    : POPT_ARG_STRING;

		if (!spec->flag)
			continue;
		snprintf(flags->help[id], sizeof(flags->help[id]),
			 spec->fallback ? "%s (default: %s)" : "%s", spec->help, spec->fallback);
		*row++ = (struct poptOption){ spec->flag,  spec->letter,    kind,          NULL,
					      (int)id + 1, flags->help[id], spec->argument };
	}
	*row = (struct poptOption){ .longName = "profile",
				    .argInfo = POPT_ARG_STRING,
				    .arg = &flags->profile,
				    .descrip = "Take the capture options that no flag gives from "
					       "this INI file",
				    .argDescrip = "FILE" };
	return flags->table;
}

int capture_flags_finish(struct capture_flags *flags, const struct cli *cli)
{
	CLEANUP(options_deinit) struct capture_options profile = { 0 };
	struct error err;

	if (flags->mistake.code)
		return cli_usage_error(cli, "%s", flags->mistake.message);
	if (flags->profile && profile_load(flags->profile, &profile, &err) < 0)
		return cli_fail(&err);
	options_inherit(&flags->options, &profile);
	return 0;
}

void capture_flags_deinit(struct capture_flags *flags)
{
	options_deinit(&flags->options);
	free(flags->profile);
}
