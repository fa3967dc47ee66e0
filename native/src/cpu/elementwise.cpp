// Cuts an elementwise op into tiles of rows and columns that the kernel can take.
//
// The loops are put in the output's address order and collapsed. The innermost gives the columns;
// if it is shorter than a vector, several loops are flattened into them. An array that is neither
// dense nor constant along the columns goes through a small buffer, which is refilled only when its
// source moves: for (1M, 3) + (3,) it is filled once.
#include "cpu/elementwise.h"

#include <cstdlib>
#include <cstring>

#include "core/copy.h"
#include "core/dtypes.h"
#include "core/parallel.h"

namespace ringops::cpu {
namespace {

constexpr int kOut = 0, kA = 1, kB = 2, kArrays = 3;

constexpr int64_t kStageBytes = 16 << 10;
constexpr int64_t kTileBytes = 128 << 10;
constexpr int64_t kTransposedColumns = 64;
constexpr int64_t kFewRows = 8;

// Writing round the cache pays when the arrays could not stay in it anyway, and rows are long
// enough that their ends, which go through it, are rare.
constexpr int64_t kBypassTotalBytes = 32 << 20;
constexpr int64_t kBypassRowBytes = 4 << 10;

enum class Access { dense, repeated, staged };

struct Plan {
  Plan(const View& a, const View& b, const View& out);

  Loops<kArrays> loops;
  char* data[kArrays];
  Access access[kArrays];
  int64_t item;
  int column_loops = 1;
  int row_loop;             // Past the last loop if a tile has one row.
  int64_t block[kMaxDims];  // A tile's extent along each loop.
  int64_t tiles = 1;
  int64_t bytes;
  bool bypass_cache;

 private:
  bool better_flattened() const;
  void flatten_short_loops();
  void choose_rows();
  Access access_of(int array) const;
};

Plan::Plan(const View& a, const View& b, const View& out)
    : item(out.item), bytes(a.bytes() + b.bytes() + out.bytes()) {
  for (int back = 0; back < out.shape.ndim(); ++back) {
    loops.push({out.shape.from_end(back),
                {out.stride_from_end(back), a.stride_from_end(back), b.stride_from_end(back)}});
  }
  const auto shift = loops.follow_first_array();
  loops.collapse();
  data[kOut] = out.data + shift[kOut];
  data[kA] = a.data + shift[kA];
  data[kB] = b.data + shift[kB];

  row_loop = loops.size();
  std::fill_n(block, loops.size() + 1, 1);
  const bool narrow = better_flattened();
  if (narrow) flatten_short_loops();
  for (int array = 0; array < kArrays; ++array) access[array] = access_of(array);
  if (!narrow) choose_rows();

  int64_t row_bytes = item;
  for (int loop = 0; loop < loops.size(); ++loop) {
    if (block[loop] != loops[loop].extent) tiles *= divide_up(loops[loop].extent, block[loop]);
    if (loop < column_loops) row_bytes *= block[loop];
  }
  bypass_cache = bytes >= kBypassTotalBytes && row_bytes >= kBypassRowBytes &&
                 access[kOut] == Access::dense && out.data != a.data && out.data != b.data &&
                 reinterpret_cast<uintptr_t>(out.data) % item == 0;
}

// Rows shorter than a vector always are. So are longer ones, if no buffer would need refilling.
bool Plan::better_flattened() const {
  const Axis<kArrays> inner = loops[0], outer = loops[1];
  const int64_t row_bytes = inner.extent * item;
  if (row_bytes < kMaxVectorBytes) return true;
  if (row_bytes >= kBypassRowBytes || outer.extent * row_bytes < 8 * kStageBytes) return false;
  for (int array = 0; array < kArrays; ++array) {
    const bool dense = inner.stride[array] == item && outer.stride[array] == row_bytes;
    if (!dense && outer.stride[array] != 0) return false;
  }
  return true;
}

void Plan::flatten_short_loops() {
  int64_t room = kStageBytes / item;
  for (column_loops = 0; column_loops < loops.size() && room > 1; ++column_loops) {
    block[column_loops] = std::min(loops[column_loops].extent, room);
    room /= block[column_loops];
  }
}

void Plan::choose_rows() {
  row_loop = 1;
  for (int loop = 2; loop < loops.size() && loops[row_loop].extent < kFewRows; ++loop) {
    if (loops[loop].extent > loops[row_loop].extent) row_loop = loop;
  }

  int64_t room = kTileBytes / item;
  int64_t columns = room;
  for (int array = 0; array < kArrays; ++array) {
    if (access[array] != Access::staged) continue;
    room = kStageBytes / item;
    columns = std::min(columns, room);
    // A transposed array needs square tiles, to use the whole of each cache line that it loads.
    int64_t nearest = std::abs(loops[0].stride[array]);
    for (int loop = 1; loop < loops.size(); ++loop) {
      const int64_t stride = std::abs(loops[loop].stride[array]);
      if (stride == 0 || stride >= nearest) continue;
      nearest = stride;
      row_loop = loop;
      columns = std::max(kTransposedColumns, room / loops[loop].extent);
    }
  }
  block[0] = std::min(loops[0].extent, columns);
  block[row_loop] = std::min(loops[row_loop].extent, room / block[0]);
}

Access Plan::access_of(int array) const {
  bool dense = true, repeated = true;
  int64_t expected = item;
  for (int loop = 0; loop < column_loops; ++loop) {
    dense &= loops[loop].stride[array] == expected;
    repeated &= loops[loop].stride[array] == 0;
    expected *= loops[loop].extent;
  }
  return dense ? Access::dense : repeated ? Access::repeated : Access::staged;
}

/// Runs tiles on one thread.
class Worker {
 public:
  Worker(const Plan& plan, BinaryKernel kernel) : plan_(plan), kernel_(kernel) {}

  void run(int64_t tile) {
    locate(tile);
    const bool staged = plan_.access[kOut] == Access::staged;
    kernel_({staged ? stages_[kOut].buffer : data_[kOut], row_stride(kOut), operand(kA),
             operand(kB), rows_, columns_, plan_.bypass_cache});
    if (staged) copy_box(data_[kOut], stages_[kOut].buffer, box(kOut), plan_.item);
  }

 private:
  struct Stage {
    const char* source = nullptr;
    int64_t rows = 0;
    int64_t columns = 0;
    alignas(kMaxVectorBytes) char buffer[kStageBytes];
  };

  void locate(int64_t tile) {
    std::copy_n(plan_.data, kArrays, data_);
    rows_ = columns_ = 1;
    for (int loop = 0; loop < plan_.loops.size(); ++loop) {
      const Axis<kArrays> axis = plan_.loops[loop];
      int64_t start = 0;
      if (tile != 0) {
        const int64_t blocks = divide_up(axis.extent, plan_.block[loop]);
        start = tile % blocks * plan_.block[loop];
        tile /= blocks;
      }
      for (int array = 0; array < kArrays; ++array) data_[array] += start * axis.stride[array];
      extents_[loop] = std::min(plan_.block[loop], axis.extent - start);
      (loop < plan_.column_loops ? columns_ : rows_) *= extents_[loop];
    }
  }

  int64_t row_stride(int array) const {
    if (plan_.access[array] == Access::staged) return columns_ * plan_.item;
    return plan_.loops[plan_.row_loop].stride[array];
  }

  /// The loops that copy this tile between an array and its buffer.
  Loops<2> box(int array) const {
    Loops<2> box;
    int64_t packed = plan_.item;
    for (int loop = 0; loop < plan_.loops.size(); ++loop) {
      const int64_t strided = plan_.loops[loop].stride[array];
      box.push(array == kOut ? Axis<2>{extents_[loop], {strided, packed}}
                             : Axis<2>{extents_[loop], {packed, strided}});
      packed *= extents_[loop];
    }
    return box;
  }

  Operand operand(int array) {
    if (plan_.access[array] != Access::staged) {
      return {data_[array], row_stride(array), plan_.access[array] == Access::repeated};
    }
    Stage& stage = stages_[array];
    if (stage.source != data_[array] || stage.rows != rows_ || stage.columns != columns_) {
      copy_box(stage.buffer, data_[array], box(array), plan_.item);
      stage.source = data_[array];
      stage.rows = rows_;
      stage.columns = columns_;
    }
    return {stage.buffer, row_stride(array), false};
  }

  const Plan& plan_;
  const BinaryKernel kernel_;
  char* data_[kArrays];
  int64_t extents_[kMaxDims];
  int64_t rows_;
  int64_t columns_;
  Stage stages_[kArrays];
};

}  // namespace

void elementwise(BinaryOp op, const View& a, const View& b, const View& out) {
  if (out.count == 0) return;
  const BinaryKernel kernel = kernels().binary(op, computable(out.dtype));
  const Plan plan(a, b, out);
  parallel_for(plan.tiles, plan.bytes, [&](int64_t begin, int64_t end) {
    Worker worker(plan, kernel);
    for (int64_t tile = begin; tile < end; ++tile) worker.run(tile);
  });
}

// memcpy cannot know that a small copy is part of a large one.
void copy_bytes(char* to, const char* from, size_t bytes, bool bypass_cache) {
  size_t done = 0;
  if (bytes >= kBypassRowBytes) {
    const int64_t words = bytes / sizeof(int64_t);
    const Operand source{from, 0, false};
    bypass_cache &= reinterpret_cast<uintptr_t>(to) % sizeof(int64_t) == 0;
    kernels().binary(BinaryOp::first,
                     DType::int64)({to, 0, source, source, 1, words, bypass_cache});
    done = words * sizeof(int64_t);
  }
  if (done != bytes) std::memcpy(to + done, from + done, bytes - done);
}

}  // namespace ringops::cpu
