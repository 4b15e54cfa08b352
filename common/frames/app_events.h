/*
 * The events that probes in applications' libraries fire, in the thread that presents. The daemon
 * defines them, and the analysis and the triggers read them. See docs/trace-format.md.
 */
#pragma once

#define APP_EVENT_SYSTEM "ringtap_apps"
/* An unsigned field of 4 or 8 bytes, which tells the windows of one process apart. */
#define APP_FIELD_SURFACE "surface"
/* Of APP_WAYLAND_ATTACH: 0 where the window is being hidden. */
#define APP_FIELD_BUFFER "buffer"
/* Of the Wayland events, for app_event_filter(). */
#define APP_FIELD_OPCODE "opcode"
#define APP_FIELD_INTERFACE "interface"

enum app_event {
	APP_WAYLAND_COMMIT, /* a frame, if a buffer was attached since the surface's last commit */
	APP_WAYLAND_ATTACH,
	APP_WAYLAND_FRAME, /* a request to be told when to draw next */
	APP_X11_PRESENT,
	APP_X11_PUT_IMAGE,
	APP_EGL_SWAP,
	APP_GLX_SWAP,
	APP_VULKAN_PRESENT,
	APP_EVENT_COUNT
};

/* What an event's name begins with. The rest stands for one copy of a library. */
extern const char *const app_event_prefixes[APP_EVENT_COUNT];

/* Takes a name without its system. APP_EVENT_COUNT if it is none of them. */
enum app_event app_event_find(const char *name);

/* NULL, or the kernel's filter that picks the event out of all that its probe sees. */
const char *app_event_filter(enum app_event event);
