// An argument that a callback keeps is a copy, or raises.
#pragma once
#include <functional>
#include <string>
struct Event { int id; std::string text; };
inline void each_event(int count, const std::function<void(const Event &)> &visit) {
    for (int id = 0; id < count; ++id) visit(Event{id, std::string(40, 'e')});
}
