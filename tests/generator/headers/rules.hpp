#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "counted.inc"

#if defined(UNWANTED) || !defined(WANTED)
#error "[define] was not applied"
#endif
constexpr int kLevel = LEVEL;
#define CLAMP(x, high) ((x) > (high) ? (high) : (x))
namespace detail { inline int secret() { return 1; } }
struct Hidden { int n; };
inline int hidden_value(const Hidden* hidden) { return hidden ? hidden->n : -1; }
inline int over(int) { return 1; }
inline int over(const char*, int) { return 2; }
inline int over(const std::string&) { return 3; }
extern const int kThreshold;
struct Options { int depth = 1; int id = 2; int old() const { return 0; } };
enum Mode { kRead = 1, kWrite = 2 };
inline Mode all_modes() { return Mode(3); }
class Slice { const char* start_; size_t length_; public: Slice(const char* s, size_t n) : start_(s), length_(n) {} const char* start() const { return start_; } size_t length() const { return length_; } };
inline Slice rest(const Slice& s) { return {s.start() + 1, s.length() - 1}; }
class Keeper { Slice slice_; public: explicit Keeper(Slice s) : slice_(s) {} Slice get() const { return slice_; } };
inline std::string raw() { return "\xff"; }
inline int needs(const char* text) { return text ? 1 : 0; }

inline bool split(double x, int* whole, double& part, std::string*, Options* options) { *whole = int(x); part = x - *whole; options->depth = 9; return true; }
inline void grow(std::vector<int>& items, int& count) { items.push_back(count++); }
inline int checksum(const unsigned char* data, unsigned char size) { int sum = 0; while (size) sum += data[--size]; return sum; }
inline size_t text_size(const char*, size_t n) { return n; }
inline int repeat(char* out, size_t* out_size, const char* in, size_t in_size) {
  if (!in_size) return -2;
  memcpy(out, in, in_size); memcpy(out + in_size, in, in_size); *out_size = 2 * in_size; return 0;
}
inline void ramp(float* out, int count) { while (count--) out[count] = count; }
inline float dot(const float* a, const float* b, int n) { float sum = 0; while (n--) sum += a[n] * b[n]; return sum; }
inline void digest(unsigned char bytes[3], int numbers[2]) { bytes[2] = 7; numbers[1] = 8; }
inline int read_some(char* room, int size) { memset(room, 'x', size / 2); return size / 2; }
inline int deepest(const Options* all, int count) { return all[count - 1].depth; }
inline const char* explain(int code) { return code == -2 ? "empty input" : "?"; }
inline int step(int code) { return code; }
struct Status { std::string problem; bool ok() const { return problem.empty(); } };
inline Status save(const std::string& problem) { return {problem}; }

struct Session : Counted { int id = 0; };
inline void session_close(Session* session) { delete session; }
inline int session_open(int id, Session** session) { *session = new Session; (*session)->id = id; return id < 0; }
inline Session* session_new() { return new Session; }
inline char* duplicate(const char* text) { return strdup(text); }
struct Query { Session* session; int id() const { return session->id; } };
inline Query* query_new(Session* session) { return new Query{session}; }
struct Hub { Session* session = nullptr; int (*hook)(int) = nullptr; void attach(Session* s) { session = s; } void set_hook(int (*f)(int)) { hook = f; } int fire() { return hook(session->id); } };
inline int call_now(int (*f)(int)) { return f(1); }
struct Solo : Counted {};

class Visitor : Counted {
 public:
  explicit Visitor(int base = 0) : base(base) {}
  virtual ~Visitor() = default;
  virtual int visit(int n) const { return base + n; }
  virtual std::string name() const noexcept = 0;
  virtual void edit(std::vector<int>&, Options&) {}
  virtual const std::string& title() const { static std::string text = "title"; return text; }
  virtual Session* make() { return nullptr; }
  virtual void receive(const char*, size_t, float*, int) {}
  virtual const char* label() { return ""; }
  int template_method() { return step(); }
  int base;
 private:
  virtual int step() = 0;
  virtual void internal() {}
};
struct Pet { virtual ~Pet() = default; virtual int legs() { return 4; } int play() const { return mood(1); } protected: virtual int mood(int n) const { return n + 1; } };
class Listener { protected: Listener() = default; ~Listener() = default; public: virtual int heard(int) { return -1; } };
inline int tell(Listener& listener) { int n; std::thread([&] { n = listener.heard(2); }).join(); return n; }
inline std::string tour(Visitor& v) { std::vector<int> items{1}; Options o; v.edit(items, o); return v.name() + std::to_string(v.visit(1)) + std::to_string(items.size()) + std::to_string(o.depth) + v.title(); }
inline std::string feed(Visitor& v) {
  const char* label = v.label();
  float numbers[2] = {1, 2};
  v.receive("a\0bc", 3, numbers, 2);
  std::unique_ptr<Session> made(v.make());
  return label + std::to_string(int(numbers[1]) + made->id);
}
inline Visitor* same(Visitor* v) { return v; }
struct Guide { std::shared_ptr<Visitor> shared; void adopt(std::unique_ptr<Visitor> v) { own_ = std::move(v); } std::unique_ptr<Visitor> release() { return std::move(own_); } std::string name() { return own_->name(); } private: std::unique_ptr<Visitor> own_; };
