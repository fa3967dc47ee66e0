// `as` rules, a library's own views and smart pointers, and the newer standard types.
#pragma once
#include <other_library.hpp>

#include <array>
#include <bit>
#include <chrono>
#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <ostream>
#include <ranges>
#include <span>
#include <system_error>
#include <utility>
#include <vector>

inline int objects = 0;
inline int alive() { return objects; }

template <class T>
struct Maybe {
  bool has;
  T item;
};
struct Name {
  const char* text;
};

inline other::Text greet(const other::Text& name) { return other::Text::from("hi " + name.bytes()); }
inline std::map<int, std::vector<other::Text>> echo_texts(std::map<int, std::vector<other::Text>> all) { return all; }
inline void shout(other::Text& text) { text = other::Text::from(text.bytes() + "!"); }
inline other::Text transformed(const std::function<other::Text(const other::Text&)>& f) { return f(other::Text::from("a")); }
inline Maybe<int> half(Maybe<int> n) { return {n.has && n.item % 2 == 0, n.item / 2}; }
inline Maybe<other::Text> echo_maybe(Maybe<other::Text> text) { return text; }
inline Maybe<std::unique_ptr<int>> uncopyable() { return {}; }
inline other::Fixed<int, 3> echo_fixed(other::Fixed<int, 3> items) { return items; }
inline other::Pair initials() { return {{'a', 'b'}}; }
inline void take_initials(other::Pair) {}
inline std::string joined(std::vector<Name> names) { return std::string(names[0].text) + names[1].text; }
inline std::string asked(const std::function<Name()>& f) { return f().text; }
struct Badge {
  explicit Badge(Name name) : name_(name) {}
  std::string text() const { return name_.text; }

 private:
  Name name_;
};
struct Card {
  other::Text title;
  Maybe<std::vector<int>> marks;
};
struct Greeter {
  virtual ~Greeter() = default;
  virtual other::Text word(const other::Text& name) = 0;
};
inline other::Text word_of(Greeter& greeter) { return greeter.word(other::Text::from("x")); }

struct Stop {
  int minute = 5;
};
inline other::Slice<const char> without_first(other::Slice<const char> text) { return {text.data() + 1, text.size() - 1}; }
inline int last_number(other::Slice<const int> numbers) { return numbers.data()[numbers.size() - 1]; }
inline int last_stop(other::Slice<const Stop> stops) { return stops.data()[stops.size() - 1].minute; }
inline void clear_first(other::Slice<double> numbers) { numbers.data()[0] = 0; }

class OwnView {
  const char* first_;
  std::size_t count_;

 public:
  OwnView(const char* first, std::size_t count) : first_(first), count_(count) {}
  const char* data() const { return first_; }
  std::size_t size() const { return count_; }
};
inline std::string copied(OwnView view) { return {view.data(), view.size()}; }

inline void delay(std::span<Stop> stops) { for (auto& each : stops) each.minute++; }
inline Stop& first_stop(std::span<Stop> stops) { return stops[0]; }
inline std::size_t letters(std::span<const std::string, 2> words) { return words[0].size() + words[1].size(); }
struct Route {
  std::vector<Stop> stops{{1}, {2}};
  std::span<Stop> all() { return stops; }
  auto late() const { return stops | std::views::filter([](const Stop& stop) { return stop.minute > 1; }); }
  auto minutes() const { return stops | std::views::transform(&Stop::minute); }
  auto scaled() const { return std::views::iota(1) | std::views::transform([this](int n) { return n * stops[1].minute; }); }
  auto changeable() { return std::views::all(stops); }
};
inline int first_of(std::ranges::subrange<const int*> numbers) { return numbers[0]; }

enum class Fault { jammed = 3 };
inline std::expected<Stop, Fault> find_stop(int minute) {
  if (minute < 0) return std::unexpected(Fault::jammed);
  return Stop{minute};
}
inline std::expected<void, std::error_code> open_door(bool works) {
  if (works) return {};
  return std::unexpected(std::make_error_code(std::errc::permission_denied));
}
inline std::vector<std::expected<int, std::string>> echo_outcomes(std::vector<std::expected<int, std::string>> all) { return all; }

using Clock = std::chrono::system_clock;
using Millis = std::chrono::milliseconds;
inline long waited(std::chrono::seconds time) { return 1000 * time.count(); }
inline long waited(const Millis& time) { return time.count(); }
inline Clock::time_point at_nanosecond(long count) { return Clock::time_point(std::chrono::nanoseconds(count)); }
inline long nanoseconds_of(Clock::time_point time) { return time.time_since_epoch().count(); }
inline std::chrono::sys_seconds whole_seconds(std::chrono::sys_seconds time) { return time; }
inline std::chrono::sys_seconds never() { return std::chrono::sys_seconds::max(); }
template <class D> long seconds_of(const std::chrono::time_point<Clock, D>& time) { return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count(); }

inline const char16_t* same16(const char16_t* text) { return text; }
inline const char32_t* same32(const char32_t* text) { return text; }
inline std::size_t units(std::u16string_view text) { return text.size(); }
inline std::u32string_view rest32(std::u32string_view text) { return text.substr(1); }

struct Room {
  int width = 3;
  double height = 2;
};
inline int Room::*width_field(bool is_set) { return is_set ? &Room::width : nullptr; }
inline double Room::*height_field() { return &Room::height; }
inline int read_field(const Room& room, int Room::*field) { return field ? room.*field : -1; }

struct OnStack {
  OnStack() { objects++; }
  OnStack(const OnStack&) { objects++; }
  ~OnStack() { objects--; }

 private:
  static void* operator new(std::size_t);
  static void operator delete(void*);
};
inline std::vector<OnStack> two_on_stack() { return std::vector<OnStack>(2); }

struct Mishap {
  int code;
  std::string what() const { return "belt slipped"; }
};
struct Notice {
  const char* what() const { return "tray empty"; }
};
inline void slip() { throw Mishap{4}; }
inline void rethrow(const Notice& notice) { throw notice; }

struct Desk {
  int number;
  void operator()(Stop* stop) const { objects -= number, delete stop; }
};
inline std::unique_ptr<Stop, Desk> lease(int number) { return objects += number, std::unique_ptr<Stop, Desk>(new Stop, Desk{number}); }
inline int give_back(std::unique_ptr<Stop, Desk> stop) { return stop.get_deleter().number; }
inline void take_plain(std::unique_ptr<Stop>) {}

template <int N, class T> struct Vec;
template <class T> struct Vec<2, T> {
  T x, y;
  template <class U> bool operator==(const Vec<2, U>& other) const { return x == other.x && y == other.y; }
  template <class U> Vec& operator*=(U factor) { return x *= factor, y *= factor, *this; }
  template <class U = T, std::enable_if_t<std::is_floating_point_v<U>, int> = 0> T mean() const { return (x + y) / 2; }
};
template <int N, class T> Vec<N, T> operator+(const Vec<N, T>& a, const Vec<N, T>& b) { return {a.x + b.x, a.y + b.y}; }
template <int N, class T> Vec<N, T> operator*(T factor, Vec<N, T> a) { return a *= factor; }
template <int N, class T> T dot(Vec<N, T> a, Vec<N, T> b) { return a.x * b.x + a.y * b.y; }
template <int N, class T> T remainder_of(Vec<N, T> a) { return a.x % a.y; }
using Reals = Vec<2, float>;
using Ints = Vec<2, int>;

template <class T> class Option {
  std::optional<T> item_;

 public:
  Option() = default;
  template <class U, class = std::enable_if_t<std::is_constructible_v<T, U&&>>> Option(U&& item) : item_(std::forward<U>(item)) {}
  T value_or(T other) const { return item_.value_or(other); }
};
inline std::string titled(Option<std::string> title) { return title.value_or("none"); }
template <class T> struct Found {
  template <class U> T value_or(U&& other) const { return has ? value : static_cast<T>(other); }
  bool has; T value;
};
inline Found<long> exact_half(long n) { return {n % 2 == 0, n / 2}; }

struct Parsed {
  template <class InputType> static Parsed parse(InputType&& input, int extra = 0) { return {int(input.size()) + extra}; }
  template <class T> typename std::function<int(char, T*)>::result_type operator[](T* key) const { return size + key[0]; }
  int size;
};
template <class Char, class Traits>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, const Parsed& it) { return out << it.size << " long"; }
template <class Char> int length_of(const std::basic_string<Char>& text) { return text.size(); }
template <class String> char initial(const String& text) { return text[0]; }
template <class T> int bytes_in(const T& value) { return sizeof value; }
template <class... Rest> int counted(int first, int step, Rest&&...) { return first + step * (1 + sizeof...(Rest)); }
template <class... Items> int only_a_pack(Items...) { return sizeof...(Items); }

struct Formula {
  Formula(int (*f)(int)) : value(f(3)) {}
  Formula(int (*f)(int, int)) : value(f(3, 4)) {}
  int value;
};
inline int run_now(int times, int (*f)()) { return times * f(); }
inline int run_now(int times, int (*f)(int)) { return f(times); }
struct Calculator {
  template <class T> int define(int extra, T f) { return Formula(f).value + extra; }
  template <class T> int run(T f) { return run_now(5, f); }
  template <class T> int own(T f) { return apply(f); }
 private:
  int apply(int (*f)(int)) { return f(7); }
};
template <class T> int used_twice(T f) { return run_now(1, f) + sizeof f; }

enum class Kind { plain, bold };
struct Style {
  Kind kind = Kind::bold;
  std::string font = "serif";
  double size{1.5};
  int margins[2];
  std::vector<Stop> stops;
  bool wraps;
};
struct Styled : Style {
  Styled() {}
};
struct Link {
  Stop* target;
};

// Smart pointers.
struct Label {
  std::string text = std::string(40, 'x');
};
struct Paint {
  explicit Paint(int shade) : shade(shade) { objects++; }
  ~Paint() { objects--, shade = -1; }
  int shade;
};
class Part {
  int holders_;

 public:
  explicit Part(int holders = 0) : holders_(holders) { objects++; }
  virtual ~Part() { objects--; }
  virtual int teeth() const { return 0; }
  void hold() { ++holders_; }
  void drop() { if (--holders_ == 0) delete this; }
  int weight = 1;
  Label label;
  std::vector<Label> labels{2};
  Label& first_label() { return labels[0]; }
  void paint(const Paint* with) { paint_ = with; }
  const Paint* paint() const { return paint_; }

 private:
  const Paint* paint_ = nullptr;
};
struct Gear : Part {
  int teeth() const override { return 12; }
  int pitch() const { return 3; }
};
// Its count starts with its maker's reference.
struct Spring : Part {
  Spring() : Part(1) {}
};
template <class T> class Held {
  T* target_ = nullptr;

 public:
  Held() = default;
  Held(T* target) : target_(target) { if (target_) target_->hold(); }
  Held(const Held& other) : Held(other.target_) {}
  template <class U> Held(const Held<U>& other) : Held(other.get()) {}
  Held& operator=(Held other) { return std::swap(target_, other.target_), *this; }
  ~Held() { if (target_) target_->drop(); }
  T* get() const { return target_; }
  T* operator->() const { return target_; }
  void reset(T* target = nullptr) { *this = Held(target); }
};
inline Held<Gear> make_gear() { return new Gear; }
inline Held<Part> make_part() { return new Gear; }
inline int teeth_of(const Held<Part>& part) { return part.get() ? part->teeth() : -1; }
inline void load(Part& part) { part.weight++; }
inline void hold_briefly(Part* part) { Held<Part> held(part); }
inline void take_part(std::unique_ptr<Part>) {}
struct Machine {
  Held<Part> part = new Gear;
  const Held<Part>& current() const { return part; }
  Held<Part> shared() const { return part; }
};

inline Held<Part> spare;

struct Panel {
  const Paint* paint = nullptr;
  Panel* parent = nullptr;
  std::vector<std::shared_ptr<Panel>> children;
  Paint own{0};
  void add(std::shared_ptr<Panel> child) { children.push_back(child); }
  std::shared_ptr<Panel> child(int place) const { return children.at(place); }
  void clear() { children.clear(); }
};

struct Chain : Part {
  Chain() : Part(1) {}
  Held<Chain> next;
};

// Its `->` passes const on, and it copies on write.
template <class T> class Cow {
  T* target_;
  int* count_;

 public:
  Cow(T* target) : target_(target), count_(new int(1)) {}
  Cow(const Cow& other) : target_(other.target_), count_(other.count_) { ++*count_; }
  ~Cow() { if (!--*count_) delete target_, delete count_; }
  const T* operator->() const { return target_; }
  T* operator->() {
    if (*count_ > 1) --*count_, target_ = new T(*target_), count_ = new int(1);
    return target_;
  }
};
struct Sheet { int lines = 1; };
inline Cow<Sheet> new_sheet() { return new Sheet; }
inline int lines_of(const Cow<Sheet>& sheet) { return sheet->lines; }

struct Bits { unsigned level : 3 = 5; bool on : 1 = true; int none : 4; };

struct Tally {
  int holders = 0;
  void hold() { ++holders; }
  void drop() { if (--holders == 0) delete this; }
};
struct Score {
  int holders = 0;
  void hold() { ++holders; }
  void drop() { if (--holders == 0) delete this; }
};
inline int holders_of(Held<Tally> tally) { return tally->holders; }
inline int holders_of_score(Held<Score> score) { return score->holders; }

struct Animal {
  Animal() { objects++; }
  virtual ~Animal() { objects--; }
  int legs = 4;
};
struct Dog : Animal {};
inline other::Shared<Dog> make_dog() { return other::Shared<Dog>(new Dog); }
inline other::Shared<const Animal> frozen(other::Shared<Animal> animal) { return animal; }
inline other::Shared<Animal> pet;
inline void adopt(other::Shared<Animal> animal) { pet = animal; }

template <class T> class Only {
  T* target_;

 public:
  explicit Only(T* target) : target_(target) {}
  Only(Only&& other) : target_(std::exchange(other.target_, nullptr)) {}
  ~Only() { delete target_; }
  T* operator->() const { return target_; }
};
inline Only<Animal> only_animal() { return Only<Animal>(new Animal); }
inline int legs_of(Only<Animal> animal) { return animal->legs; }

// Nothing gives Python one of these.
class Key {
  Key() = default;
};
struct Door {
  explicit Door(const Key&) {}
};
struct Hidden;
inline void unlock(const Key&) {}
inline void enter(Door) {}
inline void enter_all(std::vector<Door>) {}
inline bool inspect_hidden(Hidden* hidden) { return hidden; }
inline bool inspect_or_not(Hidden* hidden = nullptr) { return hidden; }

// Its rule names a standard type that no header here includes.
struct Measure {
  bool whole;
  double amount;
};
inline Measure doubled(Measure measure) { return {measure.whole, 2 * measure.amount}; }

struct Length { double metres; };
inline Length operator-(const Measure& whole, const Length& part) { return {whole.amount - part.metres}; }
inline bool operator<(Measure limit, const Length& length) { return limit.amount < length.metres; }

inline std::string element_of(std::span<const unsigned char>) { return "byte"; }
inline std::string element_of(std::span<const short>) { return "short"; }
inline std::string element_of(std::span<const long>) { return "long"; }
inline std::string element_of(std::span<const float>) { return "float"; }
inline std::string element_of(std::span<const double>) { return "double"; }
inline std::string element_of(std::span<const bool>) { return "bool"; }
inline std::string pointee_of(const float*) { return "float"; }
inline std::string pointee_of(const double*) { return "double"; }
inline std::string pointee_of(const int*) { return "int"; }

namespace grades {
enum Grade { fine, rough };
enum class Side { left = 1, right };
}
template <class T, grades::Grade G = grades::fine, grades::Side S = grades::Side::right>
struct Graded { T value; };
template <class T, grades::Grade G, grades::Side S>
Graded<T, G, S> operator+(const Graded<T, G, S>& a, const Graded<T, G, S>& b) { return {a.value + b.value + int(S)}; }
using GradedInt = Graded<int>;
