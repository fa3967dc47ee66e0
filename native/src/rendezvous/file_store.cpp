#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "core/system.h"
#include "core/text.h"
#include "ringops/store.h"

namespace ringops {

constexpr off_t kLongestValue = 1 << 20;

FileStore::FileStore(const std::string& folder, const std::string& prefix) : prefix_(prefix) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) reject("cannot use '", folder, "' as a folder: ", error.message());
  folder_ = std::filesystem::absolute(folder);
}

// Keys are escaped, so none can name a file outside the folder.
std::string FileStore::path_of(const std::string& key) const {
  std::string path = folder_ + "/" + prefix_;
  for (const unsigned char c : key) {
    char escaped[4];
    std::snprintf(escaped, sizeof escaped, c < 128 && std::isalnum(c) ? "%c" : "%%%02X", c);
    path += escaped;
  }
  return path;
}

bool FileStore::set(const std::string& key, const std::string& value) {
  const std::string path = path_of(key);
  std::string draft = path + ".XXXXXX";
  const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) throw_errno("write in " + folder_);
  if (write(file.get(), value.data(), value.size()) != ssize_t(value.size()) ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    const int error = errno;
    unlink(draft.c_str());
    errno = error;
    throw_errno("write " + path);
  }
  return true;
}

std::optional<std::string> FileStore::get(const std::string& key) {
  const std::string path = path_of(key);
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  // ESTALE: on NFS, another host has just replaced it.
  if (!file && (errno == ENOENT || errno == ESTALE)) return "";
  struct stat facts;
  if (!file || fstat(file.get(), &facts) != 0) throw_errno("read " + path);
  if (facts.st_uid != geteuid()) reject<std::runtime_error>(path, " belongs to another user");
  if (facts.st_size > kLongestValue) reject<std::runtime_error>(path, " is too long for a value");
  std::string value(facts.st_size, '\0');
  if (read(file.get(), value.data(), value.size()) != facts.st_size) throw_errno("read " + path);
  return value;
}

bool FileStore::remove(const std::string& key) {
  const std::string path = path_of(key);
  if (unlink(path.c_str()) != 0 && errno != ENOENT) throw_errno("remove " + path);
  return true;
}

}  // namespace ringops
