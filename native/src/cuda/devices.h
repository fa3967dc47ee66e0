// Deciding where a call runs, in any build.
#pragma once

#include <initializer_list>

#include "cuda/backend.h"

namespace ringops {

using Views = std::initializer_list<const View*>;

void require_devices(const View& first, Views others, Views operands);

/// Checks that a call's views are all where `first` is, and that it can run there. Null ones are
/// ignored. On a device, an operand of shape () may stay on the host.
inline void require_one_device(const View& first, Views others, Views operands = {}) {
  bool on_host = first.device == kHost;
  for (const View* view : others) on_host &= !view || view->device == kHost;
  for (const View* view : operands) on_host &= !view || view->device == kHost;
  if (!on_host) require_devices(first, others, operands);
}

/// That of set_collective_stream.
Stream collective_stream();

/// A dense copy of a view, in the same kind of memory.
class Copy {
 public:
  /// With `filled` false, it has the shape alone.
  Copy(const View& like, Stream stream, bool filled = true);

 private:
  std::shared_ptr<char> memory_;

 public:
  const View view;
};

/// Copies between views that are apart, on the host or on one device.
void copy_anywhere(const View& to, const View& from, Stream stream);

}  // namespace ringops
