// A class whose base is in another package.
#include "overrides.hpp"

struct Square : Shape {
  int corners() const override { return 4; }
};
