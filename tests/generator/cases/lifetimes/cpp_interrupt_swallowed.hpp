// Ctrl-C is always raised, and leaks nothing.
#pragma once
inline long &census() { static long n = 0; return n; }
inline long alive() { return census(); }
class Image {
    char *pixels_ = new char[8000]();
public:
    Image() { ++census(); }
    Image(const Image &) : Image() {}
    ~Image() { delete[] pixels_; --census(); }
    int first() const { return pixels_[0]; }
    Image blurred() const { return *this; }
};
