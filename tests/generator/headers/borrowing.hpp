// What results borrow, what methods store, and when elements end. Few of them have rules.
#pragma once
#include <algorithm>
#include <any>
#include <cstring>
#include <deque>
#include <functional>
#include <initializer_list>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

inline long& census() { static long count = 0; return count; }
inline long alive() { return census(); }
inline std::string& journal() { static std::string text; return text; }
inline std::string take_journal() { return std::move(journal()); }

struct Item {
  long value;
  Item(long value = 0) : value(value) { ++census(); }
  Item(const Item& other) : Item(other.value) {}
  Item& operator=(const Item&) = default;
  ~Item() { value = -1, --census(); }
};

// Results that point into arguments and temporaries.
struct Word { std::string_view text; std::string str() const { return std::string(text); } };
inline const Item& last(const std::vector<Item>& items) { return items.back(); }
inline const Item& same(const Item& item) { return item; }
inline const char* tail(const std::string& text) { return text.c_str() + 1; }
inline std::vector<Word> halves(const std::string& text) {
  std::string_view all = text;
  return {{all.substr(0, all.size() / 2)}, {all.substr(all.size() / 2)}};
}
struct Holder { Item item{5}; };
struct Picker {
  Item own{1};
  const Item& inside(const Holder& holder) const { return holder.item; }
  const Item& first(const std::vector<Item>& items) const { return items.front(); }
  Word word(const std::string& text) const { return {text}; }
  Item& named(const std::string&) { return own; }
};
class Longs {
  const long* first_;
 public:
  Longs(std::initializer_list<long> items) : first_(items.begin()) {}
  long at(int place) const { return first_[place]; }
};
struct Scope {
  const Scope* parent = nullptr;
  Item item;
  Scope child() const { return {this, item.value + 1}; }
  long total() const { return item.value + (parent ? parent->total() : 0); }
};

// A struct that is copied brings what it points at.
struct Pair { Item* item = nullptr; };
struct Outer {
  Pair pair;
  std::vector<Pair> pairs;
  void set(const Pair& given) { pair = given; }
  void add(Pair given) { pairs.push_back(given); }
  long total() const {
    long sum = pair.item ? pair.item->value : 0;
    for (auto& each : pairs) sum += each.item->value;
    return sum;
  }
};

// Values that own their memory.
struct Device { Item item{9}; ~Device() { journal() += "device "; } };
class Matrix {
  double* cells_ = new double[4]();
  Device* device_;
  Item counted_;
 public:
  explicit Matrix(Device* device = nullptr) : device_(device) {}
  Matrix(const Matrix& other) : device_(other.device_) {}
  ~Matrix() { delete[] cells_; journal() += device_ ? "matrix " : ""; }
  Matrix operator+(const Matrix&) const { return *this; }
  long device() const { return device_->item.value; }
};
struct Factory {
  Item item;
  Matrix make() const { return Matrix(); }
  std::unique_ptr<Matrix> make_unique() const { return std::make_unique<Matrix>(); }
  std::shared_ptr<Matrix> make_shared() const { return std::make_shared<Matrix>(); }
};
struct Reader { virtual ~Reader() { journal() += "reader "; } virtual long read() const = 0; };
struct File {
  Item item{3};
  ~File() { journal() += "file "; }
  std::unique_ptr<Reader> open() const {
    struct Own : Reader { const File* file; long read() const override { return file->item.value; } };
    auto reader = std::make_unique<Own>();
    reader->file = this;
    return reader;
  }
};

// Methods that store.
class Slots {
  Item* slots_[2] = {};
  const char* name_ = "";
 public:
  void put(int place, Item* item) { slots_[place] = item; }
  void put_first(Item& item) { if (!slots_[0]) slots_[0] = &item; }
  void look_at(Item*) {}
  void rename(const char* name) { name_ = name; }
  long total() const { return (slots_[0] ? slots_[0]->value : 0) + (slots_[1] ? slots_[1]->value : 0); }
  std::string name() const { return name_; }
};
class Titled {
  std::string_view title_;
  const double* samples_ = nullptr;
 public:
  void set_title(const std::string& title) { title_ = title; }
  void set_samples(const double* samples) { samples_ = samples; }
  std::string title() const { return std::string(title_); }
  double sample() const { return *samples_; }
};
struct Chain { std::vector<const Item*> items; long total() const { long t = 0; for (auto* i : items) t += i->value; return t; } };
inline void chain_add(Chain* chain, const Item* item) { chain->items.push_back(item); }
struct Copier { std::vector<Item> items; void add(const Item* item) { items.push_back(*item); } };
class Hidden {
  void* state_ = new Chain;
 public:
  Hidden() = default;
  Hidden(const Hidden&) = delete;
  ~Hidden() { delete static_cast<Chain*>(state_); }
  void add(Item* item) { chain_add(static_cast<Chain*>(state_), item); }
  void draw(const Item&) {}
  void write(const char*) {}
  void fill(unsigned char*) {}
  long total() const { return static_cast<Chain*>(state_)->total(); }
};
class Ruled {
  std::vector<Item*> items_, owned_;
  Item own_{4};
 public:
  Ruled() = default;
  Ruled(const Ruled&) = delete;
  ~Ruled() { for (auto* each : owned_) delete each; }
  void not_kept(Item*) {}
  void only_last(Item* item) { items_ = {item}; }
  void adopt(Item* item) { owned_.push_back(item); }
  void unruled(Item* item) { items_.push_back(item); }
  Item& lasting() { static Item* item = (--census(), new Item(8)); return *item; }
};

// Elements.
class Shelf {
  std::vector<Item> items_;
  std::vector<std::string> notes_;
  Item own_{1};
 public:
  void add(long value) { items_.emplace_back(value); }
  void note(const std::string& text) { notes_.push_back(text); }
  Item& own() { return own_; }
  Item& at(int place) { return items_.at(place); }
  std::vector<Item*> all() { return {&items_.at(0)}; }
  auto begin() { return items_.begin(); }
  auto end() { return items_.end(); }
  friend void grow(Shelf& shelf) { shelf.items_.resize(100); }
};
inline Item& front(Shelf& shelf) { return shelf.at(0); }
struct Rows {
  std::vector<std::vector<Item>> rows{{Item(2)}};
  Item& cell() { return rows[0][0]; }
  void widen() { rows[0].resize(100); }
};
class Graph {
  std::list<Item> nodes_;
  long edges_ = 0;
 public:
  Item& add_node(long value) { return nodes_.emplace_back(value); }
  void connect(Item& a, Item& b) { edges_ += a.value + b.value; }
  void drop_first() { nodes_.pop_front(); }
  void reload() { nodes_ = std::list<Item>(nodes_.size()); }
  auto begin() { return nodes_.begin(); }
  auto end() { return nodes_.end(); }
};
struct Boxes {
  std::unique_ptr<Item> only = std::make_unique<Item>(6);
  Item* get_only() { return only.get(); }
  void renew() { only = std::make_unique<Item>(7); }
  void set(int key, long value) { boxes_[key] = std::make_unique<Item>(value); }
  Item& get(int key) { return *boxes_.at(key); }
 private:
  std::map<int, std::unique_ptr<Item>> boxes_;
};
class Array {
  Item* items_ = new Item[1]{3};
  int count_ = 1;
 public:
  Array() = default;
  Array(const Array&) = delete;
  ~Array() { delete[] items_; }
  int size() const { return count_; }
  Item& operator[](int place) { return items_[place]; }
  void grow() { Item* larger = new Item[++count_]; delete[] items_; items_ = larger; }
};
struct Maybe {
  std::optional<Item> item{1};
  Item& get() { return *item; }
  void drop() { item.reset(); }
};
struct Index {
  struct Cursor { std::map<int, Item>::const_iterator at; long value() const { return at->second.value; } };
  std::map<int, Item> items{{1, 2}};
  Cursor scan() const { return {items.begin()}; }
  void drop() { items.clear(); }
};
class Branch {
  std::vector<std::unique_ptr<Branch>> children_;
 public:
  long depth = 0;
  Branch* add() { return children_.emplace_back(new Branch)->depth = depth + 1, children_.back().get(); }
};
struct Labels {
  std::string_view texts[2];
  void set(int place, std::string_view text) { texts[place] = text; }
  std::string first() const { return std::string(texts[0]); }
 private:
  int unused_ = 0;
};
struct Joiner { Item item{4}; void join(Chain& chain, const Item* other) const { chain.items = {other}; } };
struct Member : Item { void join(Chain& chain) { chain.items.push_back(this); } };
class Table {
  struct State;
  std::unique_ptr<State> state_;
 public:
  Table();
  ~Table();
  Item& get();
  void grow();
};
struct Table::State { std::vector<Item> items{Item(1)}; Item spare; };
inline Table::Table() : state_(new State) {}
inline Table::~Table() = default;
inline Item& Table::get() { return state_->items[0]; }
inline void Table::grow() { state_->items.resize(100); }
struct Range { const Item *first = nullptr, *last = nullptr; };
inline void copy_range(const Range& from, Range& to) { to = from; }

// Containers that can be counted and searched.
class Visited {
  std::vector<Item> items_{Item(1)};
  std::list<Item> nodes_{Item(2)};
 public:
  void grow() { items_.resize(items_.size() + 100); }
  void clear() { nodes_.clear(); }
  void each(const std::function<void(Item&)>& visit) { visit(items_[0]); }
  void each_node(void (*visit)(Item*)) { visit(&nodes_.front()); }
};
class Recent {
  std::list<std::pair<char, Item>> nodes_;
  std::map<long, Item> keyed_;
  std::vector<std::unique_ptr<Item>> boxes_;
 public:
  Item& add(long value) { if (nodes_.size() == 2) nodes_.pop_front(); return nodes_.emplace_back('x', value).second; }
  Item& add_keyed(long key) { if (keyed_.size() == 2) keyed_.erase(keyed_.begin()); return keyed_[key] = key; }
  Item& add_boxed(long value) { if (boxes_.size() == 2) boxes_.erase(boxes_.begin()); return *boxes_.emplace_back(new Item(value)); }
};
class Json {
  std::map<std::string, Json> members_;
  std::vector<Json> items_;
 public:
  long value = 0;
  Json& operator[](const std::string& key) { return members_[key]; }
  Json& push() { return items_.emplace_back(); }
  void erase(const std::string& key) { members_.erase(key); }
};
class Node {
  std::vector<std::unique_ptr<Node>> children_;
  Node* parent_ = nullptr;
  const Holder* tag_ = nullptr;
 public:
  Item item;
  Node* add(long value) {
    Node* child = children_.emplace_back(new Node).get();
    return child->parent_ = this, child->item = value, child;
  }
  Node* find(long value) {
    for (auto& each : children_) if (Node* found = each->item.value == value ? each.get() : each->find(value)) return found;
    return nullptr;
  }
  Node* parent() { return parent_; }
  void set_tag(const Holder* tag) { tag_ = tag; }
  long tag() const { return tag_->item.value; }
  std::vector<Node*> children() { std::vector<Node*> all; for (auto& each : children_) all.push_back(each.get()); return all; }
  void remove(int place) { children_.erase(children_.begin() + place); }
  std::unique_ptr<Node> detach(int place, bool orphans) {
    auto child = std::move(children_[place]);
    if (orphans) child->parent_ = nullptr;
    return remove(place), std::move(child);
  }
  std::unique_ptr<Node> spawn() { return std::make_unique<Node>(); }
};
class Shelves {
  std::vector<Shelf> shelves_{1};
 public:
  Shelf& shelf() { return shelves_[0]; }
  Item& first() { return shelves_[0].at(0); }
};
struct Hashed {
  Item& add(long key) { return items_[key] = key; }
  void erase(long key) { items_.erase(key); }
 private:
  std::unordered_map<long, Item> items_;
};
struct Source { virtual ~Source() = default; virtual Item& item(int) = 0; virtual void tick() = 0; };
inline std::unique_ptr<Source> make_source() {
  struct Own : Source {
    std::vector<Item> items{Item(1)};
    Item& item(int place) override { return items[place]; }
    void tick() override { items.resize(100); }
  };
  return std::make_unique<Own>();
}
class Renewed {
  Holder* holder_ = new Holder;
 public:
  Renewed() = default;
  Renewed(const Renewed&) = delete;
  ~Renewed() { delete holder_; }
  Item& get() { return holder_->item; }
  void renew() { delete std::exchange(holder_, new Holder); }
};

// Collections that can be searched for what they still point at.
class Registry {
  std::vector<const Item*> listed_;
  std::deque<const Item*> queued_;
  std::list<Pair> linked_;
  std::map<std::string, const Item*> named_;
  std::unordered_map<long, const Item*> hashed_;
  std::set<std::string_view> names_;
 public:
  void add(Item* item, int where) {
    if (where == 0) listed_.push_back(item);
    if (where == 1) queued_.push_back(item);
    if (where == 2) linked_.push_back({item});
    if (where == 3) named_[std::to_string(item->value + 10000)] = item;
    if (where == 4) hashed_[item->value] = item;
  }
  const Item* pop(int where, long value) {
    const Item* item = nullptr;
    if (where == 0) item = listed_.front(), listed_.erase(listed_.begin());
    if (where == 1) item = queued_.front(), queued_.pop_front();
    if (where == 2) item = linked_.front().item, linked_.pop_front();
    if (where == 3) item = named_.extract(named_.begin()).mapped();
    if (where == 4) item = hashed_.extract(value).mapped();
    return item;
  }
  void add_name(std::string_view name) { names_ = {name.substr(1)}; }
  std::string name() const { return std::string(*names_.begin()); }
  void move_to(Registry& other) { other.listed_ = std::exchange(listed_, {}); }
};
class Once {
  std::string_view view_;
  Pair pair_;
 public:
  void try_view(std::string_view text) { if (view_.empty()) view_ = text; }
  void try_string(const std::string& text) { if (view_.empty()) view_ = text; }
  void try_pair(const Pair& pair) { if (!pair_.item) pair_ = pair; }
  std::string text() const { return std::string(view_); }
  long value() const { return pair_.item->value; }
};
struct Sprite {
  Item* item = nullptr;
  void set(Item* given) { item = given; }
  Item* get() const { return item; }
  Item* exchange(Item* given) { return std::exchange(item, given); }
};
inline void swap_sprites(Sprite& first, Sprite& second) { std::swap(first, second); }
inline void swap_pointed(Sprite* first, Sprite* second) { std::swap(*first, *second); }
class Builder {
  Sprite sprite_;
 public:
  Builder& item(Item* given) { return sprite_.item = given, *this; }
  void fill(Sprite& out) const { out = sprite_; }
};
class Layer {
  std::vector<Sprite> sprites_{2};
 public:
  Sprite& at(int place) { return sprites_.at(place); }
  Sprite copy_at(int place) const { return sprites_.at(place); }
  void add(Sprite sprite) { sprites_.push_back(sprite); }
  void drop() { sprites_.erase(sprites_.begin()); }
  void rotate() { std::swap(sprites_[0], sprites_[1]); }
};
class Stage {
  std::vector<Sprite*> sprites_;
 public:
  void add(Sprite* sprite) { sprites_.push_back(sprite); }
  void remove(Sprite* sprite) { sprites_.erase(std::find(sprites_.begin(), sprites_.end(), sprite)); }
  Sprite* at(int place) { return sprites_.at(place); }
  auto begin() { return sprites_.begin(); }
  auto end() { return sprites_.end(); }
};
class Lazy {
  std::function<long()> get_;
 public:
  void capture(Item* item) { get_ = [item] { return item->value; }; }
  void look_at(Item*) {}
  long get() const { return get_(); }
};
class Handlers {
  std::vector<std::function<long()>> all_;
 public:
  void watch(Item& item) { all_.push_back([&item] { return item.value; }); }
  void look_at(Item&) {}
  long total() const { long sum = 0; for (auto& each : all_) sum += each(); return sum; }
};
struct Link { Item item; Link* next = nullptr; };
class Stack {
  Link* top_ = nullptr;
 public:
  void push(Link* link) { link->next = std::exchange(top_, link); }
  long total() const { long sum = 0; for (Link* each = top_; each; each = each->next) sum += each->item.value; return sum; }
};
inline std::shared_ptr<std::vector<long>> shared_longs() { return std::make_shared<std::vector<long>>(1); }
inline void make_items(std::vector<Item>& items, std::string& text) { items.resize(3), text.assign(100, 'x'); }

// Outputs that point into arguments. Those named `out` have that rule.
inline void append_word(const std::string& text, std::vector<Word>& words) { words.push_back({text}); }
inline void append_view(const std::string& text, std::vector<std::string_view>& views) { views.push_back(text); }
inline void reverse_items(std::vector<Item*>& items) { std::reverse(items.begin(), items.end()); }
inline void give_rest(const std::string& text, const char** out) { *out = text.c_str() + 1; }
inline void give_last(const std::vector<Item>& items, const Item** out) { *out = &items.back(); }
inline void give_word(const std::string& text, Word& out) { out = {text}; }
struct Hit { const Item* item; };
struct Scanner {
  std::string text;
  std::vector<Item> items{7};
  void fill(Word& word) const { word = {text}; }
  void give_hit(Hit& out) const { out = {&items[0]}; }
  void give_inner(const Holder& holder, const Item** out) const { *out = &holder.item; }
};
class Anything {
  std::any held_;

 public:
  void put(Item* item) { held_ = item; }
  long value() const { return std::any_cast<Item*>(held_)->value; }
};
class Current {
  static inline const Item* current_ = nullptr;

 public:
  static void use(const Item* item) { current_ = item; }
  static long value() { return current_->value; }
};
struct Supplier {
  virtual ~Supplier() = default;
  virtual Item* supply() = 0;
};
inline long both_supplied(Supplier& supplier) {
  Item *first = supplier.supply(), *second = supplier.supply();
  return 10 * first->value + second->value;
}
inline long both_called(Item* (*supply)()) {
  Item *first = supply(), *second = supply();
  return 10 * first->value + second->value;
}
struct Triple {
  int items[3] = {1, 2, 3};
  static constexpr int length() { return 3; }
  int operator[](int place) const { return items[place]; }
};

struct Lexer {
  void load(const std::string& text) { text_ = text, at_ = 0; }
  bool next(Word& word) {
    if (at_ >= text_.size()) return false;
    size_t end = std::min(text_.find(' ', at_), text_.size());
    word = {std::string_view(text_).substr(at_, end - at_)};
    return at_ = end + 1;
  }
  void give_next(Word& out) { next(out); }
  void skip(Word* word, int count) { while (count--) next(*word); }

 private:
  std::string text_;
  size_t at_ = 0;
};
inline bool next_word(Lexer& lexer, Word& word) { return lexer.next(word); }

struct Nursery;
struct Seedling {
  explicit Seedling(Nursery* nursery) : nursery(nursery) {}
  Nursery* nursery;
  Item item{1};
};
struct Nursery {
  void plant(std::unique_ptr<Seedling> seedling) { bed.push_back(std::move(seedling)); }
  long value() const { return bed[0]->nursery->item.value; }
  Item item{2};

 private:
  std::vector<std::unique_ptr<Seedling>> bed;
};
inline void plant_in(Nursery& nursery, std::unique_ptr<Seedling> seedling) { nursery.plant(std::move(seedling)); }

struct Splitter {
  explicit Splitter(std::string_view text) : rest_(text) {}
  void reset(std::string_view text) { rest_ = text; }
  void next(Word& word) { word = {rest_.substr(0, 4)}, rest_.remove_prefix(4); }

 private:
  std::string_view rest_;
};
struct Lexeme { int kind; std::string_view text; std::string value; };
struct Cells { std::vector<std::string_view> texts; };
struct TextOwner {
  std::string text;
  void load(const std::string& other) { text = std::string(other); }
  void both(Word& first, Word& second) const { first = {text}, second = {text}; }
  void lexeme(Lexeme& made) const { made = {7, text, text}; }
  void cells(Cells& row) const { row.texts.push_back(text); }
  void several(Word* words, int count) const { while (count--) words[count] = {text}; }
  void listed(std::vector<Word>& words) const { words.push_back({text}); }
  void start(const unsigned char*& data) const { data = (const unsigned char*)text.data(); }
};
inline void halve(std::string_view text, Word& left, Word& right) { left = {text.substr(0, 9)}, right = {text.substr(9)}; }
struct TextCursor { const char* at; };
inline void advance(TextCursor* cursor, Word* word) { *word = {cursor->at++}; }
struct WordQueue {
  void post(Word word) { words_.push_back(word); }
  void poll(Word& word) { word = words_.front(), words_.pop_front(); }
  void trim() { for (auto& each : words_) each.text.remove_prefix(20); }

 private:
  std::deque<Word> words_;
};

// These only point at the object that has the container.
struct Depot {
  int number = 0;
  TextOwner notes;
  std::vector<Item> items;
  void add(long value) { items.emplace_back(value); }
  void make_room(int count) { items.reserve(count); }
  void drop() { items.pop_back(); }
  Item& at(int place) { return items.at(place); }
  struct Clerk {
    Item& last() const { return depot->items.back(); }
    Item& spare() const { static Item item{9}; return item; }
    void visit(const std::function<void(Item&)>& visitor) const { visitor(last()); }
    Depot* depot;
  };
  Clerk clerk() { return {this}; }
  struct Aisle {
    auto begin() const { return items->begin(); }
    auto end() const { return items->end(); }
    Item& first() const { return items->front(); }
    Aisle same() const { return *this; }
   private:
    friend Depot;
    explicit Aisle(std::vector<Item>* items) : items(items) {}
    std::vector<Item>* items;
  };
  struct Reader { Word word() const { return {source->text}; } const TextOwner* source; };
  Reader reader() const { return {&notes}; }
  Aisle aisle() { return Aisle(&items); }
};
struct TextReader {
  explicit TextReader(const TextOwner& source) : source_(&source) {}
  void read_from(const TextOwner& source) { source_ = &source; }
  Word word() const { return {source_->text}; }
  void fill(Word& word) const { word = {source_->text}; }
  std::vector<Word> words() const { return {word(), {"fixed"}}; }
  const unsigned char* data(bool is_fixed) const { return (unsigned char*)(is_fixed ? "f" : source_->text.data()); }

 private:
  const TextOwner* source_;
};
struct TextParser {
  explicit TextParser(TextReader& reader) : reader_(reader) {}
  Word word() const { return reader_.word(); }

 private:
  TextReader& reader_;
};
inline Word word_of(const TextReader& reader) { return reader.word(); }
struct Unattached {
  Word word() const { return {"none"}; }

 private:
  const TextOwner* source_ = reinterpret_cast<TextOwner*>(64);
};
struct Tag {
  explicit Tag(const Item& item) : item_(item) {}
  long value() const { return item_.value; }

 private:
  const Item& item_;
};
struct MovableTag {
  explicit MovableTag(const Item& item) : item_(&item) {}
  void move_to(const Item& item) { item_ = &item; }
  long value() const { return item_->value; }

 private:
  const Item* item_;
};
struct Library {
  std::vector<TextOwner> books;
  TextOwner& add(const std::string& text) { return books.emplace_back(TextOwner{text}); }
};
struct Bookmark {
  explicit Bookmark(const TextOwner& book) : book_(&book), at_(book.text.data()) {}
  Bookmark next() const { Bookmark later = *this; return ++later.at_, later; }
  Word rest() const { return {at_}; }

 private:
  const TextOwner* book_;
  const char* at_;
};
struct SharingReader {
  explicit SharingReader(std::shared_ptr<TextOwner> source) : source_(source) {}
  Word word() const { return {source_->text}; }
  void forget() { source_ = nullptr; }

 private:
  std::shared_ptr<TextOwner> source_;
};
