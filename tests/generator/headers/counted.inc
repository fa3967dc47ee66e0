// Lets a test see when native objects are destroyed.
inline int& census() { static int count = 0; return count; }
inline int alive() { return census(); }
struct Counted {
  Counted() { ++census(); }
  Counted(const Counted&) { ++census(); }
  Counted& operator=(const Counted&) = default;
  ~Counted() { --census(); }
};
