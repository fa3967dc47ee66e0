// Things that would fail a whole build, if they were not contained.
#include <exception>
#include <memory>
#include <string>

class Singleton { struct Hidden; std::unique_ptr<Hidden> hidden_; Singleton(); public: static int answer() { return 42; } };
struct Unexported : std::exception { ~Unexported() override; };
extern thread_local int unexported_context;
struct Scope { Scope(int n) { unexported_context = n; } };
struct Note { std::string text; int length(int extra = 1) const { return static_cast<int>(text.size()) + extra; } };
inline Note doubled(Note note) { note.text += note.text; return note; }

#define T 1
#define Type int
#define a0 2
#define move(y, x) wmove(y, x)
#define object 3
#define self 4
#define size 5
#define value 6
