#include "daemon/helper/present_calls.h"

#include <string.h>

#define WAYLAND "libwayland-client.so.0"
/* Every request passes through this since libwayland 1.20, and before that through the second. */
#define MARSHAL "wl_proxy_marshal_array_flags"
#define OLD_MARSHAL "wl_proxy_marshal_array_constructor_versioned"

const struct present_call present_calls[] = {
	{ WAYLAND, MARSHAL, APP_WAYLAND_COMMIT, 5, NULL },
	{ WAYLAND, MARSHAL, APP_WAYLAND_ATTACH, 5, NULL },
	{ WAYLAND, MARSHAL, APP_WAYLAND_FRAME, 5, NULL },
	{ WAYLAND, OLD_MARSHAL, APP_WAYLAND_COMMIT, 2, MARSHAL },
	{ WAYLAND, OLD_MARSHAL, APP_WAYLAND_ATTACH, 2, MARSHAL },
	{ WAYLAND, OLD_MARSHAL, APP_WAYLAND_FRAME, 2, MARSHAL },
	{ "libxcb-present.so.0", "xcb_present_pixmap", APP_X11_PRESENT, 1, NULL },
	{ "libxcb-present.so.0", "xcb_present_pixmap_checked", APP_X11_PRESENT, 1, NULL },
	{ "libxcb-present.so.0", "xcb_present_pixmap_synced", APP_X11_PRESENT, 1, NULL },
	{ "libXpresent.so.1", "XPresentPixmap", APP_X11_PRESENT, 1, NULL },
	{ "libX11.so.6", "XPutImage", APP_X11_PUT_IMAGE, 1, NULL },
	{ "libX11.so.6", "XCopyArea", APP_X11_PUT_IMAGE, 2, NULL },
	{ "libXext.so.6", "XShmPutImage", APP_X11_PUT_IMAGE, 1, NULL },
	{ "libXv.so.1", "XvShmPutImage", APP_X11_PUT_IMAGE, 2, NULL },
	{ "libxcb.so.1", "xcb_put_image", APP_X11_PUT_IMAGE, 2, NULL },
	{ "libxcb.so.1", "xcb_copy_area", APP_X11_PUT_IMAGE, 2, NULL },
	{ "libxcb-shm.so.0", "xcb_shm_put_image", APP_X11_PUT_IMAGE, 1, NULL },
	{ "libEGL.so.1", "eglSwapBuffers", APP_EGL_SWAP, 1, NULL },
	{ "libGLX.so.0", "glXSwapBuffers", APP_GLX_SWAP, 1, NULL },
	{ "libGL.so.1", "glXSwapBuffers", APP_GLX_SWAP, 1, NULL },
	{ "libvulkan.so.1", "vkQueuePresentKHR", APP_VULKAN_PRESENT, 1, NULL },
};

bool present_call_is_in(const struct present_call *call, const char *path)
{
	const size_t stem = strcspn(call->soname, ".");
	const char *rest = basename(path);

	if (strncmp(rest, call->soname, stem) != 0)
		return false;
	rest += stem;
	/* A Python wheel's copy has a digest in its name. */
	if (*rest == '-' && strspn(rest + 1, "0123456789abcdef") == 8)
		rest += 9;
	return strncmp(rest, ".so", 3) == 0;
}

bool is_presenting_library(const char *path)
{
	for (size_t i = 0; i < PRESENT_CALL_COUNT; i++)
		if (present_call_is_in(&present_calls[i], path))
			return true;
	return false;
}
