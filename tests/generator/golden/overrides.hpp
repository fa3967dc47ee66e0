// A class that Python can subclass.
#pragma once

struct Shape {
  virtual ~Shape() = default;
  virtual int corners() const = 0;
  virtual double scale(double factor) { return factor; }
};
