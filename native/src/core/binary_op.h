// What the elementwise kernels compute, on the CPU and on a device.
#pragma once

namespace ringops {

/// A function of the operands a, b and c.
enum class BinaryOp {
  add,  // The first four are numbered as for detail::try_forward.
  subtract,
  multiply,
  divide,  // A zero integer divisor gives an unspecified value on the CPU.
  first,
  negate_first,
  min,  // This and max are for collectives, and on the CPU only.
  max,
  divisor_gradient,  // -a * (c / b) / b, and the only op that reads c.
};

}  // namespace ringops
