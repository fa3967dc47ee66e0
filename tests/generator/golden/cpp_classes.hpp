// A class, overloads, defaults, containers and an exception in C++.
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

struct Empty : std::out_of_range {
  using std::out_of_range::out_of_range;
};

class Tally {
 public:
  /// Counts a word.
  void add(const std::string& word, int times = 1) { counts_[word] += times; }
  void add(const std::vector<std::string>& words = {"a"}) {
    for (auto& word : words) add(word);
  }
  const std::map<std::string, int>& counts() const { return counts_; }

 private:
  std::map<std::string, int> counts_;
};
