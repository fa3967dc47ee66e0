#include <bitset>
#include <complex>
#include <concepts>
#include <cstring>
#include <functional>
#include <istream>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_set>
#include <variant>
#include <vector>

// Overloads.
struct Draft {
  std::string text = "long enough to live on the heap, not inline";
  std::string operator*() && { return std::move(text); }
  std::string operator*() const& { return text; }
  std::string add(std::string more) && { return std::move(text) + more; }
  std::string add(const std::string& more) & { return text += more; }
  Draft&& signed_by(const std::string& name) && { text = name; return std::move(*this); }
};
struct Ticket {
  std::unique_ptr<int> number = std::make_unique<int>(7);
  int take() && { auto taken = std::move(number); return taken ? *taken : 0; }
  int look() && { number.reset(); return -1; }
  int look() const& { return *number; }
};

template <class T> struct Scale {
  int made;
  Scale(T) : made(1) {}
  Scale(T) requires std::integral<T> : made(2) {}
  Scale(T, T) requires std::integral<T> : made(3) {}
  static int width() { return 1; }
  static double width() requires std::floating_point<T> { return 0.5; }
  T operator%(T other) const requires std::integral<T> { return made % other; }
  explicit operator bool() const requires std::integral<T> { return false; }
};
using WholeScale = Scale<int>;
using RealScale = Scale<double>;

enum class Unit { metre, foot };
enum Plain { plain = 1 };
struct Quantity { int made; Quantity(long) : made(1) {} Quantity(Unit) : made(2) {} };
struct Count { Count(long) {} };
struct Measure { Measure(Unit) {} };
struct Ruler {
  int made;
  Ruler(double) : made(1) {}
  Ruler(Measure) : made(2) {}
  int read(bool) const { return 1; }
  int read(char) const { return 1; }
  int read(int) const { return 1; }
  int read(Count) const { return 1; }
  int read(Measure) const { return 2; }
};
inline int each_of(const std::vector<int>&) { return 1; }
inline int each_of(const std::vector<Measure>&) { return 2; }
inline size_t alternative(std::variant<long, Measure> value) { return value.index(); }
inline long only_number(long n) { return n; }

inline double real(double x) { return x; }
inline float single(float x) { return x; }
inline int domain(double) { return 1; }
inline int domain(std::complex<double>) { return 2; }
inline size_t reals(const std::vector<double>& values) { return values.size(); }
struct Level { double height = 0; };

namespace plans {
inline int serial() { static int last = 0; return ++last; }
constexpr int kBudget = 100;
struct Plan {
  int parts;
  const int each = kBudget / parts;
  std::string name = "plan";
  std::vector<int> shares = std::vector<int>(parts, each);
  int ends[2]{each, each * parts};
  unsigned is_odd : 1 = parts % 2;
  int id = serial() + 0 * parts;
};
}  // namespace plans
struct Sealed final { int n = 1; const int next = n + 1; };
struct Secretive { int n = 1; int twice = doubled(n); private: static int doubled(int n) { return 2 * n; } };
template <class T> struct Extent { T low = 1; T high = low + T(2); };
using RealExtent = Extent<double>;
struct Padded : RealExtent { double margin = high * 2; };

// Lengths and order.
struct Spot { int x; };
struct Packet {
  std::string bytes;
  Packet(const char* data, size_t size) : bytes(data, size) {}
  void append(const char* text, int len = -1) { len < 0 ? bytes.append(text) : bytes.append(text, len); }
  void copy_to(void* buffer, size_t* buffer_size) const { *buffer_size = bytes.copy((char*)buffer, *buffer_size); }
};
inline double dot(const double* a, const double* b, size_t n) { return n ? a[n - 1] * b[n - 1] : 0; }
inline void clear(size_t nBytes, int* words) { std::memset(words, 0, nBytes); }
inline int last_x(const Spot* spots, int num_spots) { return spots[num_spots - 1].x; }
inline std::string last_argument(int argc, const char** argv) { return argv[argc - 1]; }
inline int last_wide(const wchar_t* text, size_t length) { return text[length - 1]; }
inline void wipe(void* base, size_t size, size_t nmemb) { std::memset(base, 0, size * nmemb); }
inline void scale(double* values, double factor, size_t n) { while (n--) values[n] *= factor; }
__attribute__((access(read_only, 1, 2))) inline int declared(const short* p, int q) { return p[q - 1]; }
// In these, the number is no length, or may not be.
inline int font(const char* name, int size) { return size + !name; }
inline int prefix(const char* a, const char* b, size_t n) { return std::strncmp(a, b, n); }
inline void count_to(int* result, int n) { *result = n; }
inline void add_up(const int* in, int* out, int n) { for (*out = 0; n--;) *out += in[n]; }
inline double second(std::span<const double> values) { return values[1]; }
inline double second_of_each(const std::vector<const double*>& arrays) { return arrays[0][1]; }
struct Grid {
  const double* cells = nullptr;
  int second_byte(const void* memory) const { return ((const char*)memory)[1]; }
};

inline int next_int(std::istream& in) { int n = -1; in >> n; return n; }
inline std::string next_line(std::istream& in) { std::string line; std::getline(in, line); return line; }
inline int next_byte(std::istream& in) { return in.get(); }
inline bool skip_and_unget(std::istream& in, int count) { in.ignore(count).peek(); return bool(in.unget()); }
class Scanner {
  std::istream& in_;
 public:
  explicit Scanner(std::istream& in) : in_(in) {}
  int next() { return next_int(in_); }
};

// Changes.
struct Tally {
  static inline long copies = 0;
  int n = 0;
  Tally(int n) : n(n) {}
  Tally(const Tally& other) : n(other.n) { copies++; }
  Tally& operator=(const Tally&) = default;
};
struct Store {
  std::vector<int> numbers;
  std::vector<Tally> tallies;
  std::map<std::string, Tally> named;
  std::set<int> ids;
  std::vector<bool> bits;
  std::vector<std::vector<int>> rows{{1}};
  std::vector<std::unique_ptr<Spot>> boxes;
  std::vector<int>& operator[](size_t row) { return rows[row]; }
  std::map<std::string, Tally>* all_named() { return &named; }
  const std::vector<int>& first_row() const { return rows[0]; }
  auto begin() { return rows.begin(); }
  auto end() { return rows.end(); }
  void add_boxes(int count) { while (count--) boxes.push_back(std::make_unique<Spot>(Spot{count})); }
};
inline std::set<int>& shared_ids() { static std::set<int> ids{1}; return ids; }
struct Flags {
  std::bitset<4> bits;
  std::bitset<4>::reference operator[](size_t place) { return bits[place]; }
};
inline std::vector<bool>::reference first_bit(Store& store) { return store.bits[0]; }

// `==` ignores `note`, so no hash of the fields would do.
inline long comparisons = 0;
template <int> struct Label {
  int id, note;
  bool operator==(const Label& other) const { return comparisons++, id == other.id; }
  bool operator<(const Label& other) const { return comparisons++, id < other.id; }
};
using Sorted = Label<0>;
using Reversed = Label<1>;
using Hashed = Label<2>;
using Paired = Label<3>;
struct Descending { bool operator()(const Reversed& a, const Reversed& b) const { return b < a; } };
struct ById { size_t operator()(const Hashed& label) const { return label.id; } };
template <class Set> Set labels(int count) { Set all; while (count--) all.insert({count, 0}); return all; }
inline std::map<Sorted, int> sorted_labels(int count) { std::map<Sorted, int> all; while (count--) all[{count, 0}] = count; return all; }
inline std::set<Reversed, Descending> reversed_labels(int count) { return labels<std::set<Reversed, Descending>>(count); }
inline std::unordered_set<Hashed, ById> hashed_labels(int count) { return labels<std::unordered_set<Hashed, ById>>(count); }
inline std::set<std::pair<Paired, int>> paired_labels(int count) { std::set<std::pair<Paired, int>> all; while (count--) all.insert({{count, 0}, 0}); return all; }

// Lent memory.
struct Signal {
  std::vector<double> samples{1, 2, 3};
  std::vector<Spot> spots{{1}};
  std::vector<std::string> words{"a"};
  unsigned char text[3] = "hi";
  int square[2][2] = {{1, 2}, {3, 4}};
  double* start = samples.data();
  std::span<double> window = samples;
  double* data() { return samples.data(); }
  void* raw() { return text; }
  double** address() { return &start; }
  std::vector<double*> each() { return {&samples[0], &samples[1]}; }
  std::span<double> view() const { return window; }
  std::span<const double> const_view() const { return samples; }
  std::span<Spot> spot_view() { return spots; }
  std::span<std::string> word_view() { return words; }
  std::vector<std::span<double>> halves() { return {window.first(1), window.last(2)}; }
  const Signal& as_const() const { return *this; }
};
inline double* data_of(Signal& signal) { return signal.data(); }
inline std::span<int> tail(std::span<int> items) { return items.subspan(1); }
inline std::span<int> view_of(std::vector<int>& items) { return items; }
inline void skip_one(std::span<int>& items) { items = items.subspan(1); }
inline double first_of(double** arrays) { return **arrays; }
inline size_t text_length(const char* text) { return std::strlen(text); }
