#include "collectives/span.h"

#include <utility>
#include <vector>

#include "core/copy.h"
#include "cpu/elementwise.h"
#include "cuda/devices.h"

namespace ringops {

void Span::read(char* to) const {
  strided ? strided->move(offset, bytes, to, true) : cpu::copy_bytes(to, data, bytes);
}

void Span::write(const char* from, bool bypass_cache) const {
  if (strided) return strided->move(offset, bytes, const_cast<char*>(from), false);
  if (from != data) cpu::copy_bytes(data, from, bytes, bypass_cache);
}

void copy(const Span& to, const Span& from, bool bypass_cache) {
  if (!from.strided) return to.write(from.data, bypass_cache);
  if (!to.strided) return from.read(to.data);
  if (to.strided == from.strided && to.offset == from.offset) return;
  // Each transfer to a device has a fixed cost, so those pieces are longer.
  alignas(64) char small[16 << 10];
  std::vector<char> large(to.stager() ? std::min(to.bytes, kOnDeviceThreshold) : 0);
  char* const buffer = large.empty() ? small : large.data();
  in_pieces(0, to.bytes, large.empty() ? sizeof small : large.size(),
            [&](size_t start, size_t length) {
              from.part(start, length).read(buffer);
              to.part(start, length).write(buffer);
            });
}

Flat::Flat(const View& view)
    : data_(view.data), bytes_(view.bytes()), dense_(view.contiguous()), item_(view.item) {
  if (view.device != kHost) {
    cuda::require_device(view.device, view.name);
    stager_ = cuda::stage(view, collective_stream());
    dense_ = false;
    return;
  }
  if (dense_) return;
  // A piece could end inside such an element, so its bytes are one more axis.
  if (64 % item_ != 0) loops_.push({std::exchange(item_, 1), {1}});
  for (int back = 0; back < view.shape.ndim(); ++back) {
    loops_.push({view.shape.from_end(back), {view.stride_from_end(back)}});
  }
  loops_.collapse();
}

void Flat::move(size_t offset, size_t bytes, char* dense, bool to_dense) const {
  if (bytes == 0) return;
  if (stager_) {
    return to_dense ? stager_->read(offset, bytes, dense) : stager_->write(offset, bytes, dense);
  }
  move_range(loops_.size() - 1, data_, offset / item_, (offset + bytes) / item_, dense, to_dense);
}

// The range is some whole turns of the loop at `level`, with part of a turn at either end.
void Flat::move_range(int level, char* data, int64_t begin, int64_t end, char*& dense,
                      bool to_dense) const {
  const auto axis = [&](int64_t extent, int64_t strided_step, int64_t dense_step) {
    return to_dense ? Axis<2>{extent, {dense_step, strided_step}}
                    : Axis<2>{extent, {strided_step, dense_step}};
  };
  Loops<2> box;
  int64_t turn = 1;
  for (int inner = 0; inner < level; ++inner) {
    box.push(axis(loops_[inner].extent, loops_[inner].stride[0], turn * item_));
    turn *= loops_[inner].extent;
  }
  const int64_t stride = loops_[level].stride[0];
  const auto move_part = [&](int64_t index, int64_t from, int64_t to) {
    move_range(level - 1, data + index * stride, from, to, dense, to_dense);
  };

  const int64_t first = divide_up(begin, turn), last = end / turn;
  if (first > last) return move_part(last, begin % turn, end % turn);
  if (begin % turn != 0) move_part(first - 1, begin % turn, turn);
  if (first < last) {
    box.push(axis(last - first, stride, turn * item_));
    char* start = data + first * stride;
    to_dense ? copy_box(dense, start, box, item_) : copy_box(start, dense, box, item_);
    dense += (last - first) * turn * item_;
  }
  if (end % turn != 0) move_part(last, 0, end % turn);
}

}  // namespace ringops
