// Values that own their memory keep nothing of what made them.
#pragma once
inline long &census() { static long n = 0; return n; }
inline long alive() { return census(); }
class Mask;
class Image {
    char *pixels_ = new char[8000]();
public:
    Image() { ++census(); }
    Image(const Image &) : Image() {}
    ~Image() { delete[] pixels_; --census(); }
    int first() const { return pixels_[0]; }
    Image(const Image &, double) : Image() {}
    Mask mask() const;
};
class Mask {
    char *bits_ = new char[8000]();
public:
    Mask() { ++census(); }
    Mask(const Mask &) : Mask() {}
    ~Mask() { delete[] bits_; --census(); }
    Image image() const { return {}; }
};
inline Mask Image::mask() const { return {}; }
inline Image operator*(const Image &a, const Image &) { return a; }
