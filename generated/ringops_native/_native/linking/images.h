/* The images in this process: the program and the shared libraries that the dynamic loader mapped.
 */
#pragma once
#include <link.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char* path;
  uintptr_t base, start, end;
  const ElfW(Phdr) * segments;
  int segment_count;
  const ElfW(Dyn) * dynamic;
  const char *strings, *soname, *file;
  const ElfW(Sym) * symbols;
  const ElfW(Versym) * versions;
  const uint32_t *gnu_hash, *sysv_hash;
  /* The platform's images came with the program, or are the C and C++ run-time libraries. The
     extension's own are itself and the others that it needs. */
  int is_platforms, is_own, is_preloaded, is_ancestor;
} bindgen_image;

typedef struct {
  bindgen_image *first, *end, *extension;
  size_t capacity;
} bindgen_images;

static const ElfW(Dyn) * dynamic_entry(const bindgen_image* image, ElfW(Sxword) tag) {
  for (const ElfW(Dyn)* entry = image->dynamic; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry;
  return NULL;
}

static size_t dynamic_number(const bindgen_image* image, ElfW(Sxword) tag) {
  const ElfW(Dyn)* entry = dynamic_entry(image, tag);
  return entry ? entry->d_un.d_val : 0;
}

/* The loader makes some of these addresses absolute, and leaves others. */
static const void* dynamic_table(const bindgen_image* image, ElfW(Sxword) tag) {
  uintptr_t address = dynamic_number(image, tag);
  return (const void*)(address && address < image->base ? image->base + address : address);
}

static const char* file_name(const char* path) {
  const char* slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

static int starts_with(const char* text, const char* prefix) {
  return !strncmp(text, prefix, strlen(prefix));
}

static int starts_with_any(const char* text, const char* const* prefixes) {
  while (*prefixes && !starts_with(text, *prefixes)) prefixes++;
  return *prefixes != NULL;
}

static int is_extension(const bindgen_image* image) { return starts_with(image->file, "_ffi."); }

static int add_image(struct dl_phdr_info* info, size_t size, void* list) {
  bindgen_images* images = list;
  bindgen_image image = {info->dlpi_name, info->dlpi_addr, UINTPTR_MAX, 0,
                         info->dlpi_phdr, info->dlpi_phnum};
  for (const ElfW(Phdr)* each = image.segments; each < image.segments + image.segment_count;
       each++) {
    uintptr_t start = image.base + each->p_vaddr;
    if (each->p_type == PT_DYNAMIC) image.dynamic = (const ElfW(Dyn)*)start;
    if (each->p_type != PT_LOAD) continue;
    if (start < image.start) image.start = start;
    if (start + each->p_memsz > image.end) image.end = start + each->p_memsz;
  }
  if (!image.dynamic) return 0;
  image.strings = dynamic_table(&image, DT_STRTAB);
  image.soname = image.strings + dynamic_number(&image, DT_SONAME);
  image.file = file_name(image.path);
  image.symbols = dynamic_table(&image, DT_SYMTAB);
  image.versions = dynamic_table(&image, DT_VERSYM);
  image.gnu_hash = dynamic_table(&image, DT_GNU_HASH);
  image.sysv_hash = dynamic_table(&image, DT_HASH);
  size_t count = images->end - images->first;
  if (count == images->capacity) {
    bindgen_image* larger = realloc(images->first, (count + 256) * sizeof image);
    if (!larger) return 1;
    *images = (bindgen_images){larger, larger + count, NULL, count + 256};
  }
  *images->end++ = image;
  return 0;
}

static bindgen_image* image_at(const bindgen_images* images, const void* address) {
  for (bindgen_image* each = images->first; each < images->end; each++)
    if (each->start <= (uintptr_t)address && (uintptr_t)address < each->end) return each;
  return NULL;
}

/* The image that the loader gives to whoever needs this name or path. */
static bindgen_image* image_named(const bindgen_images* images, const char* name) {
  int is_path = strchr(name, '/') != NULL;
  for (bindgen_image* each = images->first; each < images->end; each++) {
    if (!strcmp(each->soname, name)) return each;
    if (!strcmp(is_path ? each->path : each->file, name)) return each;
  }
  return NULL;
}

static int is_run_time(const bindgen_image* image) {
  static const char* const run_time[] = {
      "libc.so",       "libm.so",   "libmvec.so", "libdl.so",   "librt.so",
      "libpthread.so", "ld-linux",  "libgcc_s",   "libstdc++.", "libc++.so",
      "libc++abi.",    "libasan.",  "libubsan.",  "libtsan.",   "liblsan.",
      "libclang_rt.",  "libpython", "libpypy",    NULL};
  return starts_with_any(image->file, run_time);
}

static void mark_needed(const bindgen_images* images, bindgen_image* image, int for_platform) {
  if (!image || image->is_platforms || image->is_own) return;
  for_platform |= is_run_time(image);
  *(for_platform ? &image->is_platforms : &image->is_own) = 1;
  for (const ElfW(Dyn)* entry = image->dynamic; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == DT_NEEDED)
      mark_needed(images, image_named(images, image->strings + entry->d_un.d_val), for_platform);
}

/* The caller frees `first`. `extension` is null if there was no memory. */
static bindgen_images list_images(void) {
  bindgen_images images = {0};
  if (dl_iterate_phdr(add_image, &images)) return images;
  mark_needed(&images, images.first, 1);
  /* A preloaded library stands before the first that the program needs. */
  for (bindgen_image* each = images.first + 1; each < images.end && !each->is_platforms; each++)
    each->is_preloaded = 1;
  for (bindgen_image* each = images.first; each < images.end; each++)
    if (each->is_preloaded) mark_needed(&images, each, 1);
  images.extension = image_at(&images, (const void*)list_images);
  mark_needed(&images, images.extension, 0);
  return images;
}
