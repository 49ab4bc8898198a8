#include "api/slabs.hpp"

#include <algorithm>
#include <cstdlib>

#include "api/threads.hpp"
#include "cpu/schedule/tuning.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::api {
namespace {

using cpu::Tuning;
using std::int64_t;

class Slabs {
 public:
  Slabs(const View& x, core::AxisMask reduced, SlabLimits limits) : x_(x), extents_(x.shape()) {
    const auto depth = [&](int64_t axis) {
      return core::depth_of(x.byte_strides()[static_cast<int>(axis)]);
    };
    int64_t terms_depth = 0;
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (x.shape()[axis] == 1) continue;
      if (core::is_reduced(reduced, axis)) {
        bytes_ *= std::max<int64_t>(x.shape()[axis], 1);
        terms_depth = std::max(terms_depth, std::abs(x.byte_strides()[axis]));
        continue;
      }
      kept_.push_back(axis);
      for (int at = kept_.size() - 1; at > 0 && depth(kept_[at - 1]) >= depth(kept_[at]); --at) {
        std::swap(kept_[at - 1], kept_[at]);
      }
    }
    int64_t room = Tuning::slab_scratch_bytes / limits.bytes_per_output;
    if (limits.rereads) {
      // Outputs whose terms are interleaved in memory stay in one slab, so that it is read in long
      // runs.
      int64_t interwoven = 1;
      for (const int64_t axis : kept_) {
        if (depth(axis) < terms_depth) interwoven *= x.shape()[static_cast<int>(axis)];
      }
      room = std::min(room, std::max({Tuning::slab_bytes / bytes_, interwoven, int64_t{1}}));
    }
    for (const int64_t axis : kept_) cut_axis(static_cast<int>(axis), room);
  }

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] int64_t bytes() const { return bytes_; }

  Slab operator[](int64_t index) const {
    Slab slab{extents_, extents_};
    for (int axis = 0; axis < x_.rank(); ++axis) slab.start[axis] = 0;
    for (const int64_t kept : kept_) {
      const auto axis = static_cast<int>(kept);
      slab.start[axis] = index % pieces(axis) * extents_[axis];
      slab.shape[axis] = std::min(extents_[axis], x_.shape()[axis] - slab.start[axis]);
      index /= pieces(axis);
    }
    return slab;
  }

 private:
  [[nodiscard]] int64_t pieces(int axis) const {
    return (x_.shape()[axis] + extents_[axis] - 1) / extents_[axis];
  }

  /// Cuts a kept axis into even pieces of at most `room` outputs. What is left of `room` then
  /// limits the next axis.
  void cut_axis(int axis, int64_t& room) {
    const int64_t size = x_.shape()[axis];
    const int64_t wanted = (size + room - 1) / room;
    extents_[axis] = size == 0 ? 1 : (size + wanted - 1) / wanted;
    room /= extents_[axis];
    count_ *= pieces(axis);
    bytes_ *= extents_[axis];
  }

  const View& x_;
  Dims extents_;
  Dims kept_;  ///< From the innermost in memory out.
  int64_t count_ = 1;
  int64_t bytes_ = size_of(x_.dtype());  ///< Of x in one slab.
};

}  // namespace

void for_each_slab(const View& x, core::AxisMask reduced, SlabLimits limits,
                   const std::function<void(const Slab&)>& body) {
  const auto slabs = std::make_unique<const Slabs>(x, reduced, limits);
  if (slabs->count() == 1 || slabs->bytes() > Tuning::max_unshared_slab_bytes) {
    for (int64_t i = 0; i < slabs->count(); ++i) {
      if (i > 0) cpu::poll_context();
      body((*slabs)[i]);
    }
    return;
  }
  for_each_item(slabs->count(), std::max(slabs->bytes(), Tuning::slab_bytes),
                [&](int64_t i) { body((*slabs)[i]); });
}

}  // namespace axisfold::api
