/* A display to flip on and fences to wait for, as the emulated device's bochs and vgem offer. */
#pragma once

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libdrm/drm.h>
#include <libdrm/drm_fourcc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* vgem's interface, which Debian 12 has no header for. */
struct vgem_fence_attach {
	uint32_t handle, flags, fence, pad;
};
struct vgem_fence_signal {
	uint32_t fence, flags;
};
#define VGEM_FENCE_ATTACH DRM_IOWR(DRM_COMMAND_BASE + 1, struct vgem_fence_attach)
#define VGEM_FENCE_SIGNAL DRM_IOW(DRM_COMMAND_BASE + 2, struct vgem_fence_signal)
#define VGEM_FENCE_WRITE 1

enum {
	DISPLAY_WIDTH = 640,
	DISPLAY_HEIGHT = 480,
	DISPLAY_BUFFERS = 2,
};

struct display {
	int screen, gpu;
	uint32_t crtc;
	uint32_t gpu_buffers[DISPLAY_BUFFERS], framebuffers[DISPLAY_BUFFERS];
};

#define DRM_CALL(fd, request, argument)                                                            \
	do {                                                                                       \
		if (TEMP_FAILURE_RETRY(ioctl(fd, request, argument)) < 0)                          \
			err(1, #request);                                                          \
	} while (0)

static inline int display_open_card(const char *driver)
{
	for (int number = 0; number < 8; number++) {
		char path[32], name[32] = "";
		struct drm_version version = { .name = name, .name_len = sizeof(name) - 1 };

		snprintf(path, sizeof(path), "/dev/dri/card%d", number);
		int fd = open(path, O_RDWR | O_CLOEXEC);

		if (fd < 0)
			continue;
		DRM_CALL(fd, DRM_IOCTL_VERSION, &version);
		if (strcmp(name, driver) == 0)
			return fd;
		close(fd);
	}
	errx(1, "no %s device: run `modprobe -a bochs vgem` in the emulated device", driver);
}

/* The buffer is vgem's, shared with the screen, so that a flip waits for its fence. */
static inline void display_add_buffer(struct display *display, int index)
{
	struct drm_mode_create_dumb dumb = { .width = DISPLAY_WIDTH,
					     .height = DISPLAY_HEIGHT,
					     .bpp = 32 };

	DRM_CALL(display->gpu, DRM_IOCTL_MODE_CREATE_DUMB, &dumb);
	struct drm_prime_handle shared = { .handle = dumb.handle, .flags = DRM_CLOEXEC };

	DRM_CALL(display->gpu, DRM_IOCTL_PRIME_HANDLE_TO_FD, &shared);
	DRM_CALL(display->screen, DRM_IOCTL_PRIME_FD_TO_HANDLE, &shared);
	close(shared.fd);
	struct drm_mode_fb_cmd2 framebuffer = { .width = DISPLAY_WIDTH,
						.height = DISPLAY_HEIGHT,
						.pixel_format = DRM_FORMAT_XRGB8888,
						.handles = { shared.handle },
						.pitches = { dumb.pitch } };

	DRM_CALL(display->screen, DRM_IOCTL_MODE_ADDFB2, &framebuffer);
	display->gpu_buffers[index] = dumb.handle;
	display->framebuffers[index] = framebuffer.fb_id;
}

/* Shows buffer 0 at `hz` refreshes a second. All these functions end the program on failure. */
static inline void display_open(struct display *display, unsigned hz)
{
	uint32_t connector;
	struct drm_mode_card_res resources = { .crtc_id_ptr = (uintptr_t)&display->crtc,
					       .count_crtcs = 1,
					       .connector_id_ptr = (uintptr_t)&connector,
					       .count_connectors = 1 };

	display->screen = display_open_card("bochs-drm");
	display->gpu = display_open_card("vgem");
	DRM_CALL(display->screen, DRM_IOCTL_MODE_GETRESOURCES, &resources);
	for (int index = 0; index < DISPLAY_BUFFERS; index++)
		display_add_buffer(display, index);

	struct drm_mode_crtc crtc = {
		.set_connectors_ptr = (uintptr_t)&connector,
		.count_connectors = 1,
		.crtc_id = display->crtc,
		.fb_id = display->framebuffers[0],
		.mode_valid = 1,
		/* VGA's timing: 800 by 525 pixel clocks, which count in kHz. */
		.mode = { .clock = 800 * 525 * hz / 1000,
			  .hdisplay = DISPLAY_WIDTH,
			  .hsync_start = 656,
			  .hsync_end = 752,
			  .htotal = 800,
			  .vdisplay = DISPLAY_HEIGHT,
			  .vsync_start = 490,
			  .vsync_end = 492,
			  .vtotal = 525 },
	};

	DRM_CALL(display->screen, DRM_IOCTL_MODE_SETCRTC, &crtc);
}

/* Marks a buffer as being drawn, until display_signal_fence() or for at most 10 s. */
static inline uint32_t display_attach_fence(struct display *display, int index)
{
	struct vgem_fence_attach attach = { .handle = display->gpu_buffers[index],
					    .flags = VGEM_FENCE_WRITE };

	DRM_CALL(display->gpu, VGEM_FENCE_ATTACH, &attach);
	return attach.fence;
}

static inline void display_signal_fence(struct display *display, uint32_t fence)
{
	struct vgem_fence_signal request = { .fence = fence };

	DRM_CALL(display->gpu, VGEM_FENCE_SIGNAL, &request);
}

/* Asks for the buffer to be shown at the first vblank after its fence is signalled. */
static inline void display_queue_flip(struct display *display, int index)
{
	struct drm_mode_crtc_page_flip flip = { .crtc_id = display->crtc,
						.fb_id = display->framebuffers[index],
						.flags = DRM_MODE_PAGE_FLIP_EVENT };

	DRM_CALL(display->screen, DRM_IOCTL_MODE_PAGE_FLIP, &flip);
}

/* Returns the number of the vblank at which the queued flip took place. */
static inline uint32_t display_await_flip(struct display *display)
{
	struct drm_event_vblank event;

	if (TEMP_FAILURE_RETRY(read(display->screen, &event, sizeof(event))) != sizeof(event))
		err(1, "waiting for a flip");
	return event.sequence;
}
