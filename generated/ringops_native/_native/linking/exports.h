/* Makes sure, at import, that the extension calls the libraries that it was linked with. */
#pragma once
#include "../cffi/exports.h"

/* Set while this thread imports the extension of a package that inherits this one. */
static __thread int has_heir;

void bindgen_expect_heir(int is_expected) { has_heir = is_expected; }

__attribute__((visibility("default"))) int bindgen_has_heir(void) { return has_heir; }

#if defined __GLIBC__ && (defined __x86_64__ || defined __aarch64__)
#include "files.h"
#include "symbols.h"

static void rebind_libraries(void) {
  bindgen_images images = list_images();
  for (bindgen_image* each = images.first; images.extension && each < images.end; each++)
    if (each->is_own && each != images.extension) rebind_image(&images, each);
  free(images.first);
}

#ifdef BINDGEN_NO_PLT
/* The loader resolves an indirect function after it has relocated the libraries, and before it runs
   their initialisers. Calls through a PLT might not work yet. */
static void do_nothing(void) {}

__attribute__((used)) static void (*resolve_first(void))(void) {
  rebind_libraries();
  return do_nothing;
}

/* Only a local symbol is resolved after the functions that the resolver calls, and some versions of
   clang export a static function that has the `ifunc` attribute. */
__asm__(".type rebind_first, %gnu_indirect_function\n.set rebind_first, resolve_first");
void rebind_first(void);
#else
#define rebind_first rebind_libraries
#endif

/* It runs before the initialisers of the headers' variables, which may call the library. */
__attribute__((constructor(101))) static void rebind_extension(void) {
  rebind_first();
  bindgen_images images = list_images();
  for (bindgen_image* each = images.first; each < images.end; each++) {
    const ElfW(Sym)* asked = is_extension(each) ? definition_in(each, "bindgen_has_heir") : NULL;
    each->is_ancestor = asked && ((int (*)(void))address_in(each, asked))();
  }
  if (images.extension) rebind_image(&images, images.extension);
  free(images.first);
}

char* bindgen_find_wrong_library(void) {
  bindgen_images images = list_images();
  char* problem = images.extension ? find_wrong_file(&images) : NULL;
  free(images.first);
  return problem;
}
#else
char* bindgen_find_wrong_library(void) { return NULL; }
#endif
