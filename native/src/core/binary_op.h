// What the elementwise kernels compute, on the CPU and on a device.
#pragma once

namespace ringops {

/// A function of the operands a, b and c.
enum class BinaryOp {
  add,
  subtract,
  multiply,
  divide,        // Integers truncate, and a zero among them gives an unspecified value on the CPU.
  floor_divide,  // This and true_divide are for integers.
  true_divide,   // Gives float64.
  first,
  negate_first,
  min,  // This and max are for collectives, and on the CPU only.
  max,
  divisor_gradient,  // -a * (c / b) / b, and the only op that reads c.
};

}  // namespace ringops
