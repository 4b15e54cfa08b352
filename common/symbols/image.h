/* An ELF file as it is laid out in memory. */
#pragma once

#include <gelf.h>
#include <stdbool.h>

enum {
	MAX_IMAGE_SEGMENTS = 32
};

struct image {
	Elf *elf; /* not owned */
	uint16_t machine;
	size_t count;
	GElf_Phdr segments[MAX_IMAGE_SEGMENTS];
};

/* A debug file gives the layout of the file that it was split from. `elf` may be NULL. */
void image_init(struct image *image, Elf *elf);
/* The first of that type, or NULL. */
const GElf_Phdr *image_segment(const struct image *image, uint32_t type);

/* Between the file's own addresses of code and offsets in it. They return false outside code. */
bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset);
bool image_address_of(const struct image *image, uint64_t offset, uint64_t *address);

/* Returns false, and leaves `data` alone, unless the file holds all of it. */
bool image_read(const struct image *image, uint64_t address, void *data, size_t size);

/* The vDSO, which the kernel gives every process of our word size. NULL if there is none. */
Elf *elf_of_own_vdso(void);
