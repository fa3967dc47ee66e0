/* Looks a name up in one image. dlsym cannot be called while the loader is relocating. */
#pragma once
#include <sys/auxv.h>

#include "images.h"

static int defines(const bindgen_image* image, size_t index, const char* name) {
  const ElfW(Sym)* symbol = &image->symbols[index];
  return symbol->st_shndx != SHN_UNDEF && !strcmp(image->strings + symbol->st_name, name);
}

/* A symbol with the default version is preferred to an obsolete one. */
static const ElfW(Sym) * definition_in(const bindgen_image* image, const char* name) {
  const uint32_t* table = image->gnu_hash;
  const uint32_t* chain = NULL;
  size_t index = 0, count = image->sysv_hash ? image->sysv_hash[1] : 0;
  if (table) {
    uint32_t hash = 5381;
    for (const char* each = name; *each; each++) hash = 33 * hash + (unsigned char)*each;
    /* Four counts and a Bloom filter come before the buckets. */
    const uint32_t* buckets = table + 4 + 2 * table[2];
    index = buckets[hash % table[0]];
    chain = buckets + table[0];
    count = index ? SIZE_MAX : 0;
  }
  const ElfW(Sym)* found = NULL;
  for (; index < count; index++) {
    int is_obsolete = image->versions && image->versions[index] & 0x8000;
    if (!(found && is_obsolete) && defines(image, index, name)) found = &image->symbols[index];
    if (chain && chain[index - table[1]] & 1) break;
  }
  return found;
}

static uintptr_t address_in(const bindgen_image* image, const ElfW(Sym) * symbol) {
  uintptr_t address = image->base + symbol->st_value;
  if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return address;
  return ((uintptr_t (*)(uint64_t, const void*))address)(getauxval(AT_HWCAP), NULL);
}
