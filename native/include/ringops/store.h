// Where the ranks of a job find each other.
#pragma once

#include <optional>
#include <string>

namespace ringops {

/// A key-value store that every rank can reach. No call waits for another rank.
///
/// It may hold values that an earlier job left, so a reader must check what it finds. A method
/// that fails either throws, or returns false or nothing: joining then throws Cancelled.
class Store {
 public:
  virtual ~Store() = default;

  /// Sets or replaces a value. Readers see the old one or the new one, never a part.
  virtual bool set(const std::string& key, const std::string& value) = 0;

  /// The value, which is empty if the key is not set.
  virtual std::optional<std::string> get(const std::string& key) = 0;

  /// Removes the key, if it is set.
  virtual bool remove(const std::string& key) = 0;
};

/// A store in a folder: one file a key, which only this user can read. A file that someone else
/// has put there is refused.
class FileStore : public Store {
 public:
  /// Creates the folder if it is missing. The name of each file starts with `prefix`.
  explicit FileStore(const std::string& folder, const std::string& prefix = "ringops-");

  bool set(const std::string& key, const std::string& value) override;
  std::optional<std::string> get(const std::string& key) override;
  bool remove(const std::string& key) override;

 private:
  std::string path_of(const std::string& key) const;

  std::string folder_;
  std::string prefix_;
};

}  // namespace ringops
