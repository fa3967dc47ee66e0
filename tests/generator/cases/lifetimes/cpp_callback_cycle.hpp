// An object that stores a bound method of its Python owner is destroyed at exit.
#pragma once
#include <cstdio>
#include <functional>
#include <string>
class Writer {
    std::string path_, text_;
    std::function<void()> done_;
public:
    explicit Writer(const std::string &path) : path_(path) {}
    ~Writer() { FILE *file = fopen(path_.c_str(), "w"); fputs(text_.c_str(), file); fclose(file); }
    void write(const std::string &text) { text_ += text; }
    void on_done(std::function<void()> done) { done_ = done; }
};
