/* A `FILE*` on the descriptor of a Python file. See `_runtime/codecs/files.py`.

   It is a stream of our own making and no `fdopen`, so a library that calls `fclose` on it closes
   nothing of Python's, and one that uses it after Python has closed the file gets EBADF. */
#pragma once
#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
  /* Null if the library has closed it. */
  FILE* stream;
  int descriptor;
  /* Where the descriptor was after the stream last read. */
  off64_t read_end;
  char buffer[BUFSIZ];
} bindgen_file;

static ssize_t read_file(void* cookie, char* data, size_t size) {
  bindgen_file* file = cookie;
  ssize_t count = read(file->descriptor, data, size);
  int error = errno;
  file->read_end = lseek64(file->descriptor, 0, SEEK_CUR);
  return errno = error, count;
}

static ssize_t write_file(void* cookie, const char* data, size_t size) {
  size_t done = 0;
  for (ssize_t count; done < size; done += count > 0 ? count : 0) {
    count = write(((bindgen_file*)cookie)->descriptor, data + done, size - done);
    if (count < 0 && errno != EINTR) break;
  }
  return done;
}

static int seek_file(void* cookie, off64_t* offset, int whence) {
  bindgen_file* file = cookie;
  file->read_end = *offset = lseek64(file->descriptor, *offset, whence);
  return -(*offset < 0);
}

static int close_file(void* cookie) { return ((bindgen_file*)cookie)->stream = NULL, 0; }

uintptr_t bindgen_new_file(int descriptor) {
  bindgen_file* file = calloc(1, sizeof *file);
  if (file) file->descriptor = descriptor;
  return (uintptr_t)file;
}

uintptr_t bindgen_open_stream(uintptr_t address, const char* mode, int is_buffered) {
  bindgen_file* file = (bindgen_file*)address;
  if (!file->stream) {
    const cookie_io_functions_t functions = {read_file, write_file, seek_file, close_file};
    if (!(file->stream = fopencookie(file, mode, functions))) return 0;
    /* For `fileno`. */
    file->stream->_fileno = file->descriptor;
  }
  clearerr(file->stream);
  /* What it has read ahead from a pipe must stay. */
  if (is_buffered != (__fbufsize(file->stream) > 1) || !is_buffered)
    setvbuf(file->stream, is_buffered ? file->buffer : NULL, is_buffered ? _IOFBF : _IONBF, BUFSIZ);
  return (uintptr_t)file->stream;
}

void bindgen_flush_file(uintptr_t address) {
  bindgen_file* file = (bindgen_file*)address;
  if (!file->stream) return;
  /* If Python has moved on, what the stream has read ahead is of no use. */
  if (__freading(file->stream) && lseek64(file->descriptor, 0, SEEK_CUR) != file->read_end) {
    __fpurge(file->stream);
  } else {
    fflush(file->stream);
  }
}

void bindgen_detach_file(uintptr_t address) {
  bindgen_file* file = (bindgen_file*)address;
  bindgen_flush_file(address);
  file->descriptor = -1;
  /* glibc's mark of a stream that is open and has no descriptor. */
  if (file->stream) file->stream->_fileno = -2;
}

/* A stream that no call keeps lasts a while longer, since a library may have stored several. */
enum { MOST_CLOSED_FILES = 64 };

void bindgen_free_file(uintptr_t address) {
  static _Atomic(bindgen_file*) closed[MOST_CLOSED_FILES];
  static atomic_uint closed_count;
  bindgen_file* file = (bindgen_file*)address;
  bindgen_file* oldest = atomic_exchange(&closed[closed_count++ % MOST_CLOSED_FILES], file);
  if (oldest && oldest->stream) fclose(oldest->stream);
  free(oldest);
}
