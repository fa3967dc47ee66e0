/* Gives the extension and its libraries their own symbols.

   The dynamic loader looks in the program and in all that is loaded globally before it looks in an
   extension's libraries, so a library's `step` would be the C library's. RTLD_DEEPBIND reverses
   that order, but it also bypasses a preloaded malloc and the program's copy of `environ`, and
   sanitizers refuse it. So the few references that went astray are bound again here. */
#pragma once
#include <sys/mman.h>
#include <unistd.h>

#include "lookup.h"

#if defined __x86_64__
#define BINDGEN_RELOCATION(x86, arm) R_X86_64_##x86
#else
#define BINDGEN_RELOCATION(x86, arm) R_AARCH64_##arm
#endif

/* Memory must go back to the allocator that the rest of the process uses. */
static int is_allocator(const char* name) {
  static const char* const operators[] = {"_Znw", "_Zna", "_Zdl", "_Zda", "__libc_", NULL};
  static const char* const functions[] = {"malloc",
                                          "calloc",
                                          "realloc",
                                          "reallocarray",
                                          "free",
                                          "cfree",
                                          "valloc",
                                          "pvalloc",
                                          "memalign",
                                          "aligned_alloc",
                                          "strdup",
                                          "strndup",
                                          "posix_memalign",
                                          "free_sized",
                                          "free_aligned_sized",
                                          "malloc_usable_size",
                                          NULL};
  for (const char* const* each = functions; *each; each++)
    if (!strcmp(name, *each)) return 1;
  return starts_with_any(name, operators);
}

static int has_version(const bindgen_image* image, size_t index) {
  return image->versions && (image->versions[index] & 0x7fff) > 1;
}

/* Whether it is no accident that the symbol at `index` of `user` was bound to `found`'s. */
static int is_meant(const bindgen_images* images, const bindgen_image* user, size_t index,
                    const bindgen_image* found) {
  const char* name = user->strings + user->symbols[index].st_name;
  if (found->is_own || found->is_preloaded || found->is_ancestor) return 1;
  /* A library that was already in use may have state in the other. */
  if (!found->is_platforms) return user < images->extension || is_allocator(name);
  /* Reserved names, which include all those of C++, do not clash with the platform's. */
  if (name[0] == '_' || starts_with(name, "Py")) return 1;
  if (!has_version(user, index)) return is_allocator(name);
  /* The loader has compared the versions, if both have one. */
  const ElfW(Sym)* symbol = definition_in(found, name);
  return !symbol || has_version(found, symbol - found->symbols) || is_allocator(name);
}

/* Where `user` should find `name` instead of in `found`, or zero. */
static uintptr_t rightful(const bindgen_images* images, const bindgen_image* user, const char* name,
                          const bindgen_image* found) {
  const bindgen_image *each, *owner = user;
  const ElfW(Sym) * symbol;
  /* A package shares what its ancestors define, and the eldest comes first. */
  for (each = images->first; user == images->extension && each < images->end; each++)
    if (each->is_ancestor && (symbol = definition_in(each, name))) return address_in(each, symbol);
  int is_in_library = 0;
  symbol = definition_in(user, name);
  for (each = images->first; each < images->end; each++) {
    const ElfW(Sym)* other = each->is_own && each != user ? definition_in(each, name) : NULL;
    is_in_library |= other != NULL;
    if (other && !symbol) symbol = other, owner = each;
  }
  if (!symbol) return 0;
  if (found->is_platforms) return address_in(owner, symbol);
  /* Inline functions, their statics and type information are meant to be merged, but those of the
     headers alone not with an unrelated package's, or with another build's. */
  int is_private = user == images->extension && is_extension(found) && !is_in_library;
  return ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL || is_private ? address_in(owner, symbol) : 0;
}

static void write_slot(const bindgen_image* image, uintptr_t* slot, uintptr_t value) {
  uintptr_t size = sysconf(_SC_PAGESIZE), page = (uintptr_t)slot / size * size;
  int is_writable = 0, is_protected = 0;
  for (int n = 0; n < image->segment_count; n++) {
    const ElfW(Phdr)* segment = &image->segments[n];
    uintptr_t start = image->base + segment->p_vaddr, end = start + segment->p_memsz;
    if ((uintptr_t)slot < start || (uintptr_t)slot >= end) continue;
    is_writable |= segment->p_type == PT_LOAD && segment->p_flags & PF_W;
    is_protected |= segment->p_type == PT_GNU_RELRO && page + size <= end;
  }
  if (!is_writable || (uintptr_t)slot % sizeof *slot) return;
  if (is_protected && mprotect((void*)page, size, PROT_READ | PROT_WRITE)) return;
  *slot = value;
  if (is_protected) mprotect((void*)page, size, PROT_READ);
}

/* Gives the address to put in the place of a function of this name, or 0 to leave it. */
typedef uintptr_t (*bindgen_substitute)(const char* name);

static void redirect_table(const bindgen_image* user, const ElfW(Rela) * table, size_t bytes,
                           bindgen_substitute substitute) {
  for (const ElfW(Rela)* each = table; table && each < table + bytes / sizeof *table; each++) {
    size_t type = ELF64_R_TYPE(each->r_info);
    if (type != BINDGEN_RELOCATION(JUMP_SLOT, JUMP_SLOT) &&
        type != BINDGEN_RELOCATION(GLOB_DAT, GLOB_DAT))
      continue;
    const char* name = user->strings + user->symbols[ELF64_R_SYM(each->r_info)].st_name;
    uintptr_t address = substitute(name);
    if (address) write_slot(user, (uintptr_t*)(user->base + each->r_offset), address);
  }
}

static void redirect_calls(const bindgen_image* user, bindgen_substitute substitute) {
  redirect_table(user, dynamic_table(user, DT_RELA), dynamic_number(user, DT_RELASZ), substitute);
  redirect_table(user, dynamic_table(user, DT_JMPREL), dynamic_number(user, DT_PLTRELSZ),
                 substitute);
}

static const bindgen_image* platforms_with(const bindgen_images* images, const char* name) {
  for (const bindgen_image* each = images->first; each < images->end; each++)
    if (each->is_platforms && definition_in(each, name)) return each;
  return NULL;
}

/* The linker puts slots where AddressSanitizer takes them for the padding of a variable. */
__attribute__((no_sanitize_address)) static void rebind_table(const bindgen_images* images,
                                                              const bindgen_image* user,
                                                              const ElfW(Rela) * table,
                                                              size_t bytes) {
  for (const ElfW(Rela)* each = table; each < table + bytes / sizeof *table; each++) {
    size_t type = ELF64_R_TYPE(each->r_info), index = ELF64_R_SYM(each->r_info);
    if (type != BINDGEN_RELOCATION(JUMP_SLOT, JUMP_SLOT) &&
        type != BINDGEN_RELOCATION(GLOB_DAT, GLOB_DAT) && type != BINDGEN_RELOCATION(64, ABS64))
      continue;
    uintptr_t *slot = (uintptr_t*)(user->base + each->r_offset), bound;
    memcpy(&bound, slot, sizeof bound);
    bound -= each->r_addend;
    const char* name = user->strings + user->symbols[index].st_name;
    const bindgen_image* found = NULL;
    if (bound < user->start || bound >= user->end)
      found = image_at(images, (void*)bound);
    else if (type == BINDGEN_RELOCATION(JUMP_SLOT, JUMP_SLOT) && name[0] != '_' &&
             bound != user->base + user->symbols[index].st_value)
      /* With RTLD_LAZY, the loader has yet to look for it. */
      found = platforms_with(images, name);
    if (!found) continue;
    uintptr_t address =
        is_meant(images, user, index, found) ? 0 : rightful(images, user, name, found);
    const ElfW(Sym)* wrong = address ? definition_in(found, name) : NULL;
    /* A variable that the library has since pointed elsewhere is left alone. */
    if (wrong && (type != BINDGEN_RELOCATION(64, ABS64) || address_in(found, wrong) == bound))
      write_slot(user, slot, address + each->r_addend);
  }
}

static void rebind_image(const bindgen_images* images, const bindgen_image* image) {
  const ElfW(Rela)* table = dynamic_table(image, DT_RELA);
  /* The first of them, and by far the most, name no symbol. */
  size_t plain = dynamic_number(image, DT_RELACOUNT), bytes = dynamic_number(image, DT_RELASZ);
  if (table) rebind_table(images, image, table + plain, bytes - plain * sizeof *table);
  if ((table = dynamic_table(image, DT_JMPREL)))
    rebind_table(images, image, table, dynamic_number(image, DT_PLTRELSZ));
}
