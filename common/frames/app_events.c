#include "common/frames/app_events.h"

#include <string.h>

const char *const app_event_prefixes[APP_EVENT_COUNT] = {
	[APP_WAYLAND_COMMIT] = "wayland_commit",
	[APP_WAYLAND_ATTACH] = "wayland_attach",
	[APP_WAYLAND_FRAME] = "wayland_frame",
	[APP_X11_PRESENT] = "x11_present",
	[APP_X11_PUT_IMAGE] = "x11_put_image",
	[APP_EGL_SWAP] = "egl_swap",
	[APP_GLX_SWAP] = "glx_swap",
	[APP_VULKAN_PRESENT] = "vulkan_present",
};

enum app_event app_event_find(const char *name)
{
	enum app_event event = 0;

	while (event < APP_EVENT_COUNT &&
	       strncmp(name, app_event_prefixes[event], strlen(app_event_prefixes[event])) != 0)
		event++;
	return event;
}

#define SURFACE_REQUEST(opcode)                                                                    \
	APP_FIELD_OPCODE " == " #opcode " && " APP_FIELD_INTERFACE " == \"wl_surface\""

const char *app_event_filter(enum app_event event)
{
	static const char *const filters[APP_EVENT_COUNT + 1] = {
		[APP_WAYLAND_ATTACH] = SURFACE_REQUEST(1),
		[APP_WAYLAND_FRAME] = SURFACE_REQUEST(3),
		[APP_WAYLAND_COMMIT] = SURFACE_REQUEST(6),
	};

	return filters[event];
}
