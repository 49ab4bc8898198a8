#pragma once

#include <bit>

#include "cpu/target.hpp"

namespace axisfold::cpu {

/// Moves a box of elements between a caller's tensor and a dense buffer, changing the layout, the
/// byte order and the dtype on the way. It is set up once and serves every tile of one shape.
class Transfer {
 public:
  enum class Direction { gather, scatter };

  /// `buffer_dtype` is converted to or from `dtype`, unless they are equal. `axes` has room for
  /// every axis that will be added, and outlives the transfer.
  Transfer(const Target& target, Direction direction, DType dtype, std::endian order,
           DType buffer_dtype, CopyAxis* axes);
  /// Adds an axis inside those already added. The tensor's stride is in bytes, and the buffer's in
  /// elements.
  void add_axis(int64_t size, int64_t tensor_stride, int64_t buffer_stride);
  /// Call after the last `add_axis`, with the number of elements in the buffer.
  void prepare(int64_t count);

  /// The same gather, into a buffer of another dtype.
  [[nodiscard]] Transfer gathering_as(DType buffer_dtype) const;

  /// `spare` holds the elements in the tensor's dtype, where they need both a copy and a
  /// conversion. `ahead` is as for `Target::copy`.
  void gather(std::byte* buffer, const std::byte* tensor, std::byte* spare,
              int64_t ahead = 0) const;
  void scatter(std::byte* tensor, const std::byte* buffer, std::byte* spare) const;

  [[nodiscard]] bool is_plain_copy() const { return dense_ && !swaps_ && convert_ == nullptr; }

 private:
  void copy(std::byte* to, const std::byte* from, int axis, int64_t ahead = 0) const;
  void convert_runs(std::byte* buffer, const std::byte* tensor, int axis, int64_t ahead) const;

  const Target* target_;
  Convert convert_ = nullptr;
  DType dtype_;
  Direction direction_;
  int64_t element_bytes_;
  int64_t buffer_bytes_;
  int64_t count_;
  bool swaps_;
  bool dense_;
  bool has_long_runs_;
  int rank_ = 0;
  CopyAxis outer_;  ///< With `inner_`, the two axes that one call of the target's copy handles.
  CopyAxis inner_;
  CopyAxis* axes_;
};

}  // namespace axisfold::cpu
