// A pointer or a C string that a method stores is kept alive.
#pragma once
#include <string>
#include <vector>
struct Node { long value; };
class Scene {
    std::vector<Node *> nodes_;
    const char *name_ = "";
public:
    void add(Node *node) { nodes_.push_back(node); }
    long total() const { long t = 0; for (auto *n : nodes_) t += n->value; return t; }
    void set_name(const char *name) { name_ = name; }
    std::string name() const { return name_; }
};
