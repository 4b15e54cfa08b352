#include "daemon/bus/access.h"

#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>

#include "dbus/names.h"

static bool is_privileged(uint32_t uid)
{
	return uid == 0 || uid == geteuid();
}

/* The files are read directly: NSS modules would want more than the sandbox allows. */
static bool is_listed_in(const struct group *group, uint32_t uid)
{
	CLEANUP(fclosep) FILE *users = fopen("/etc/passwd", "re");
	const struct passwd *user = NULL;

	while (users && (user = fgetpwent(users)) && user->pw_uid != uid)
		continue;
	for (char **member = group->gr_mem; user && *member; member++)
		if (strcmp(*member, user->pw_name) == 0)
			return true;
	return user && user->pw_gid == group->gr_gid;
}

static bool has_gid(DBusMessageIter *gids, gid_t gid)
{
	DBusMessageIter item;
	struct error ignored;
	uint64_t number;

	if (dbus_message_iter_get_arg_type(gids) != DBUS_TYPE_ARRAY)
		return false;
	for (dbus_message_iter_recurse(gids, &item);
	     value_get_number(&item, &number, &ignored) == 0; dbus_message_iter_next(&item))
		if (number == gid)
			return true;
	return false;
}

/* The groups of the calling process count. An old bus does not tell them; then the user's do. */
static bool is_member(const char *name, uint32_t uid, DBusMessageIter *credentials)
{
	CLEANUP(fclosep) FILE *groups = fopen("/etc/group", "re");
	const struct group *group = NULL;
	DBusMessageIter gids;

	while (groups && (group = fgetgrent(groups)) && strcmp(group->gr_name, name) != 0)
		continue;
	if (!group)
		return false;
	return dict_find(credentials, "UnixGroupIDs", &gids) ? has_gid(&gids, group->gr_gid)
							     : is_listed_in(group, uid);
}

int access_admit(const struct settings *settings, DBusMessage *credentials, struct identity *caller,
		 struct error *err)
{
	DBusMessageIter dict, value;
	uint64_t number;

	if (dbus_message_get_type(credentials) != DBUS_MESSAGE_TYPE_METHOD_RETURN ||
	    !dbus_message_iter_init(credentials, &dict) ||
	    !dict_find(&dict, "UnixUserID", &value) || value_get_number(&value, &number, err) < 0)
		return error_set(err, EAGAIN, "the bus did not say who is calling; try again");
	*caller = (struct identity){ .uid = number };
	if (is_privileged(caller->uid) || is_member(settings->group, caller->uid, &dict))
		return 0;
	caller->is_feedback = true;
	if (is_member(settings->feedback_group, caller->uid, &dict))
		return 0;
	return error_set(err, EACCES,
			 "only root and the group '%s' may trace: use sudo, or have root run "
			 "`usermod -aG %s USER` and log in again",
			 settings->group, settings->group);
}

bool access_allows(struct identity caller, const struct capture *capture, enum access access)
{
	if (!caller.is_feedback && (caller.uid == 0 || caller.uid == capture->manifest.uid))
		return access != ACCESS_NOBODY;
	if (strcmp(capture->name, BACKGROUND_CAPTURE) == 0)
		return access == ACCESS_READ || access == ACCESS_ANNOTATE;
	return access == ACCESS_READ && strcmp(capture->manifest.parent, BACKGROUND_CAPTURE) == 0;
}

int access_check_member(const struct settings *settings, struct identity caller, struct error *err)
{
	if (!caller.is_feedback)
		return 0;
	return error_set(err, EACCES,
			 "the group '%s' may only mark, trigger and fetch '" BACKGROUND_CAPTURE
			 "', and fetch its saves; the rest takes the group '%s'",
			 settings->feedback_group, settings->group);
}

enum redaction access_redaction(struct identity caller)
{
	return caller.is_feedback ? REDACT_ALL : caller.uid ? REDACT_ADDRESSES : REDACT_NOTHING;
}

int access_find(const struct service *service, struct identity caller, const char *name,
		enum access access, struct capture **capture, struct error *err)
{
	*capture = registry_find(&service->registry, name);
	/* The names of other captures are not for it to learn. */
	if (caller.is_feedback &&
	    (*capture ? !access_allows(caller, *capture, access)
		      : strncmp(name, BACKGROUND_CAPTURE, strlen(BACKGROUND_CAPTURE)) != 0))
		return access_check_member(service->settings, caller, err);
	if (!*capture && strcmp(name, BACKGROUND_CAPTURE) == 0)
		return error_set(err, ENOENT,
				 "there is no capture named '" BACKGROUND_CAPTURE
				 "'; the service ringtap-background starts it");
	if (!*capture)
		return error_set(err, ENOENT,
				 "there is no capture named '%.80s'; `ringtap status` lists those "
				 "that have not been released or expired",
				 name);
	if (access_allows(caller, *capture, access))
		return 0;
	return error_set(err, EACCES,
			 "the capture '%s' belongs to uid %" PRIu64 "; only that user and root may "
			 "do this",
			 name, (*capture)->manifest.uid);
}

int access_check_start(const struct service *service, struct identity caller,
		       const struct capture_options *options, struct error *err)
{
	struct capture *old;

	if (!options->name)
		return 0;
	if (strcmp(options->name, BACKGROUND_CAPTURE) == 0 && !is_privileged(caller.uid))
		return error_set(err, EACCES,
				 "only root may start the capture '" BACKGROUND_CAPTURE
				 "'; choose another name");
	if (strcmp(options->name, LAST_BOOT_CAPTURE) == 0)
		return error_set(err, EINVAL,
				 "the name '" LAST_BOOT_CAPTURE
				 "' is kept for the save of a crash; choose another");
	if (options->replace && registry_find(&service->registry, options->name))
		return access_find(service, caller, options->name, ACCESS_CONTROL, &old, err);
	return 0;
}
