/* Finds an image that is not the file that the extension asks for.

   The dynamic loader never loads two libraries of one name. It reuses the first, even if that came
   from another folder, or if its file has been replaced since. */
#pragma once
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "images.h"

static int has_note(const char* path, const void* note, size_t size) {
  int file = open(path, O_RDONLY | O_CLOEXEC), is_found = 0;
  ElfW(Ehdr) header;
  ElfW(Phdr) segment;
  char notes[4096];
  int count = pread(file, &header, sizeof header, 0) == sizeof header ? header.e_phnum : 0;
  for (int n = 0; n < count && !is_found; n++) {
    if (pread(file, &segment, sizeof segment, header.e_phoff + n * sizeof segment) !=
        sizeof segment)
      break;
    ssize_t length =
        segment.p_type == PT_NOTE ? pread(file, notes, sizeof notes, segment.p_offset) : 0;
    is_found = length > 0 && memmem(notes, length, note, size);
  }
  if (file >= 0) close(file);
  return is_found;
}

/* 1 if the file has the image's build id, 0 if it has not, and -1 if the image has none. */
static int has_build_id(const bindgen_image* image, const char* path) {
  for (int n = 0; n < image->segment_count; n++) {
    const ElfW(Phdr)* segment = &image->segments[n];
    size_t align = segment->p_align == 8 ? 8 : 4, size;
    for (size_t at = 0; segment->p_type == PT_NOTE && at < segment->p_filesz; at += size) {
      const ElfW(Nhdr)* note = (const ElfW(Nhdr)*)(image->base + segment->p_vaddr + at);
      size = (sizeof *note + note->n_namesz + align - 1) / align * align + note->n_descsz;
      size = (size + align - 1) / align * align;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
          !strcmp((const char*)(note + 1), "GNU"))
        return has_note(path, note, size);
    }
  }
  return -1;
}

/* The kernel knows which file is mapped, and marks the name of one that was replaced. */
static int is_mapped_from(const bindgen_image* image, const char* path) {
  char real[PATH_MAX], *line = NULL;
  FILE* maps = realpath(path, real) ? fopen("/proc/self/maps", "re") : NULL;
  int is_same = 1;
  size_t room = 0;
  while (maps && getline(&line, &room, maps) > 0) {
    char* rest;
    if (strtoull(line, &rest, 16) > image->start || strtoull(rest + 1, NULL, 16) <= image->start)
      continue;
    line[strcspn(line, "\n")] = 0;
    is_same = !(rest = strchr(line, '/')) || !strcmp(rest, real);
    break;
  }
  free(line);
  if (maps) fclose(maps);
  return is_same;
}

static int is_loaded_from(const bindgen_image* image, const char* path) {
  int same = has_build_id(image, path);
  return same < 0 ? is_mapped_from(image, path) : same;
}

/* Whether `path` is in a folder that `image` was linked to search. */
static int is_on_run_path(const bindgen_image* image, const char* path) {
  const ElfW(Dyn)* entry = dynamic_entry(image, DT_RUNPATH);
  if (!entry && !(entry = dynamic_entry(image, DT_RPATH))) return 0;
  char folder[PATH_MAX];
  struct stat wanted, listed;
  snprintf(folder, sizeof folder, "%.*s", (int)(file_name(path) - path), path);
  if (stat(folder, &wanted)) return 0;
  for (const char* each = image->strings + entry->d_un.d_val;; each++) {
    int skipped = starts_with(each, "$ORIGIN") ? 7 : starts_with(each, "${ORIGIN}") ? 9 : 0;
    int origin = skipped ? file_name(image->path) - image->path : 0, length = strcspn(each, ":");
    snprintf(folder, sizeof folder, "%.*s%.*s", origin, image->path, length - skipped,
             each + skipped);
    if (!stat(folder, &listed) && listed.st_ino == wanted.st_ino && listed.st_dev == wanted.st_dev)
      return 1;
    if (!*(each += length)) return 0;
  }
}

/* Writes the file that the loader would open for `user` if it had none of that name yet. */
static int search_for(const bindgen_image* user, const char* name, char path[PATH_MAX]) {
  void* handle = dlopen(user->path, RTLD_LAZY | RTLD_NOLOAD);
  Dl_serinfo sizes, *folders = NULL;
  int is_found = 0;
  if (handle && !dlinfo(handle, RTLD_DI_SERINFOSIZE, &sizes) &&
      (folders = malloc(sizes.dls_size))) {
    *folders = sizes;
    const Dl_serpath* each = folders->dls_serpath;
    for (int left = dlinfo(handle, RTLD_DI_SERINFO, folders) ? 0 : sizes.dls_cnt; left && !is_found;
         left--, each++)
      is_found =
          snprintf(path, PATH_MAX, "%s/%s", each->dls_name, name) < PATH_MAX && !access(path, R_OK);
  }
  free(folders);
  if (handle) dlclose(handle);
  return is_found;
}

/* A library that Python or another extension brought under a system library's name stands in for
   that one, as it would for any extension. One from a package's `library_dirs` does not. */
static int is_in_conflict(const bindgen_images* images, const bindgen_image* loaded,
                          const char* wanted) {
  for (const bindgen_image* each = images->first; each < images->end; each++) {
    if (each->is_own && is_on_run_path(each, wanted)) return 1;
    if (is_extension(each) && is_on_run_path(each, loaded->path)) return 1;
  }
  return 0;
}

/* Returns a text to free, or null if all is well. */
static char* find_wrong_file(const bindgen_images* images) {
  char wanted[PATH_MAX], *text;
  for (const bindgen_image* user = images->first; user < images->end; user++) {
    if (!user->is_own) continue;
    if (user->path[0] == '/' && !access(user->path, R_OK) && !is_loaded_from(user, user->path))
      return asprintf(&text, "%s has changed since this process loaded it: start a new one",
                      user->path) < 0
                 ? NULL
                 : text;
    for (const ElfW(Dyn)* entry = user->dynamic; entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag != DT_NEEDED) continue;
      const char* name = user->strings + entry->d_un.d_val;
      const bindgen_image* loaded = image_named(images, name);
      /* What stands after the extension was loaded for it, by this very search. */
      if (!loaded || loaded > images->extension || loaded->is_preloaded) continue;
      if (is_run_time(loaded) || strchr(name, '/') || !search_for(user, name, wanted)) continue;
      if (is_in_conflict(images, loaded, wanted) && !is_loaded_from(loaded, wanted))
        return asprintf(&text,
                        "it needs %s, but this process has loaded %s under that name: use a "
                        "process for each, or link one statically",
                        wanted, loaded->path) < 0
                   ? NULL
                   : text;
    }
  }
  return NULL;
}
