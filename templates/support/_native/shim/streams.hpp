// C++ streams that read and write Python files. Only shims that need streams include it.
#pragma once
#include <istream>
#include <ostream>
#include <sstream>

#include "calls.hpp"

#pragma GCC visibility push(hidden)
namespace bindgen {

class FileBuffer : public std::streambuf {
 public:
  explicit FileBuffer(uintptr_t token) : token_(token), claimed_(claim(token)) {}

  // The file takes back what was read ahead.
  ~FileBuffer() override {
    try {
      if (eback()) ask(egptr() - gptr());
    } catch (...) {
      // The Python error is parked already.
    }
  }

 private:
  using Bytes = Text<std::string>;
  static constexpr int64_t kNextChunk = -1;
  // How far `unget` can step back into the chunk before.
  static constexpr size_t kPutBack = 16;

  // See `_runtime/codecs/read_ahead.py`.
  std::string ask(int64_t unread) {
    using Count = Number<int64_t, int64_t>;
    return Call<std::string, Bytes, Count>::make(token_, 0, zero<std::string>, unread);
  }

  int_type underflow() override {
    std::string next = ask(kNextChunk);
    size_t kept = chunk_.size() < kPutBack ? chunk_.size() : kPutBack;
    chunk_.replace(0, chunk_.size() - kept, "").append(next);
    setg(chunk_.data(), chunk_.data() + kept, chunk_.data() + chunk_.size());
    return next.empty() ? traits_type::eof() : traits_type::to_int_type(next[0]);
  }

  std::streamsize xsputn(const char* data, std::streamsize size) override {
    Call<void, void, Bytes>::make(token_, 0, zero<void>, std::string(data, size));
    return size;
  }

  int_type overflow(int_type character) override {
    char byte = traits_type::to_char_type(character);
    if (character != traits_type::eof()) xsputn(&byte, 1);
    return traits_type::not_eof(character);
  }

  uintptr_t token_;
  Owner claimed_;
  std::string chunk_;
};

template <class Stream>
struct FileStream {
  struct Open {
    explicit Open(uintptr_t token) : buffer(token), stream(&buffer) {}
    FileBuffer buffer;
    Stream stream;
  };

  static std::shared_ptr<Stream> read(Reader& in) {
    uintptr_t token = in.word();
    if (!token) return {Owner(), reinterpret_cast<Stream*>(in.word())};
    auto open = std::make_shared<Open>(token);
    return {open, &open->stream};
  }
};

using InputStream = FileStream<std::istream>;
using OutputStream = FileStream<std::ostream>;

}  // namespace bindgen
#pragma GCC visibility pop
