// A pointer to numbers raises once its owner is closed.
#pragma once
#include <vector>
class Samples {
    std::vector<int> values_{1, 2, 3};
public:
    int *data() { return values_.data(); }
};
