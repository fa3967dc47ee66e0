/* Keeps a library's `longjmp` from crossing Python's frames.

   A callback may call a function that jumps to a frame outside that callback. The jump then ends
   only that call, which raises `Jump`, and goes on once the callback has ended. To see such jumps,
   a package's first callback points the references to `longjmp` in the package's libraries here. */
#pragma once
#include "../linking/symbols.h"
#include "../shim/jumps.h"
#include "threads.h"

/* In glibc, every kind of `longjmp` is this one. Its own slot is the only one to be left alone. */
void bindgen_siglongjmp(void* buffer, int value) __asm__("siglongjmp");
static void (*const volatile make_jump)(void*, int) = bindgen_siglongjmp;

/* glibc saves the stack pointer mixed with a secret of the process. */
static uintptr_t mangled_stack_pointer(const void* buffer) {
#if defined __x86_64__
  uintptr_t word = ((const uintptr_t*)buffer)[6];
  return word >> 17 | word << 47;
#else
  return ((const uintptr_t*)buffer)[13];
#endif
}

__attribute__((noinline)) static uintptr_t pointer_guard(void) {
  jmp_buf probe;
  uintptr_t stack_pointer;
  _setjmp(probe);
#if defined __x86_64__
  __asm__ volatile("mov %%rsp, %0" : "=r"(stack_pointer) : "r"(probe) : "memory");
#else
  __asm__ volatile("mov %0, sp" : "=r"(stack_pointer) : "r"(probe) : "memory");
#endif
  return mangled_stack_pointer(probe) ^ stack_pointer;
}

static uintptr_t end_of_stack(void) {
  static __thread uintptr_t end;
  pthread_attr_t attributes;
  if (!end && !pthread_getattr_np(pthread_self(), &attributes)) {
    void* start;
    size_t size;
    if (!pthread_attr_getstack(&attributes, &start, &size)) end = (uintptr_t)start + size;
    pthread_attr_destroy(&attributes);
  }
  return end;
}

bindgen_borrowed_jump** bindgen_last_borrowed(void) { return &process->this_thread()->borrowed; }

/* Whether the thread's call from Python is under a `setjmp` rule. */
static int has_borrowed_jump(const bindgen_thread* thread) {
  return thread->borrowed && (uintptr_t)thread->borrowed < (uintptr_t)thread->call;
}

/* Ends the thread's call from Python, if there is one. An error must be parked for it. */
static void leave_call(void) {
  bindgen_thread* thread = process->this_thread();
  if (!thread->call) return;
  while (has_borrowed_jump(thread)) bindgen_return_jump_buffer(thread->borrowed);
  make_jump(thread->call->escape, 1);
}

static void intercept_jump(void* buffer, int value) {
  bindgen_thread* thread = process->this_thread();
  if (thread->call && thread->callback && process->park_jump) {
    uintptr_t target = mangled_stack_pointer(buffer) ^ pointer_guard();
    /* A jump to another stack is a switch between coroutines. */
    if (thread->callback < target && target < end_of_stack()) {
      thread->jump = (bindgen_jump){thread->callback, buffer, value};
      process->park_jump();
      leave_call();
    }
  }
  make_jump(buffer, value);
}

static uintptr_t intercepting_function(const char* name) {
  int is_jump = !strcmp(name, "longjmp") || !strcmp(name, "_longjmp") ||
                !strcmp(name, "siglongjmp") || !strcmp(name, "__longjmp_chk");
  return is_jump ? (uintptr_t)intercept_jump : 0;
}

void bindgen_intercept_jumps(void) {
  if (intercepts_jumps) return;
  bindgen_images images = list_images();
  /* Two packages may share a library, whose pages are writable for a moment. */
  pthread_mutex_lock(&process->patching);
  for (bindgen_image* each = images.first; images.extension && each < images.end; each++) {
    if (each->is_own) redirect_calls(each, intercepting_function);
  }
  intercepts_jumps = 1;
  pthread_mutex_unlock(&process->patching);
  free(images.first);
}

void bindgen_on_jump(uintptr_t park) { process->park_jump = (void (*)(void))park; }

void bindgen_note_failed_callback(void) { process->this_thread()->has_failed = 1; }
