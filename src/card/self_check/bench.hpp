#pragma once

// Device memory, a stream and comparisons, through the public calls that any client has.

#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <vector>

#include "axisfold/card.h"

namespace axisfold::self_check {

using Shape = std::vector<std::int64_t>;
/// The value of each element, by its row-major index.
using Formula = std::function<double(std::int64_t)>;

/// The device has no kernel for a call. That is no failure.
struct NoKernel : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws unless `status` is 0, with the card library's message if it has one.
void require(int status, const char* call);

std::int64_t size_of(const Shape& shape);

struct Tensor {
  aclTensor* handle;
  void* data;
  aclDataType dtype;
  std::int64_t size;
};

/// What one check uses, until it ends.
class Bench {
 public:
  Bench();

  /// A row-major tensor of BOOL, INT8, INT32, FLOAT, FLOAT16 or BF16.
  Tensor upload(aclDataType dtype, const Shape& shape, const Formula& values);
  /// The same, filled with a value that no check expects.
  Tensor blank(aclDataType dtype, const Shape& shape);
  /// Waits for the stream first.
  [[nodiscard]] std::vector<double> download(const Tensor& tensor) const;
  /// Throws unless each element is within CANN's mixed tolerance for its dtype.
  void expect(const Tensor& tensor, const Formula& exact) const;

  void* allocate(std::size_t bytes);
  [[nodiscard]] aclrtStream stream() const { return stream_.get(); }
  void wait() const;

  /// Both stages of an operator, whose own `arguments` go to the first.
  template <class First, class Second, class... Arguments>
  void run(First first, Second second, Arguments... arguments) {
    std::uint64_t bytes = 0;
    axisfoldCardExecutor* executor = nullptr;
    require(first(arguments..., &bytes, &executor), "stage 1");
    require(second(allocate(bytes), bytes, executor, stream()), "stage 2");
  }

 private:
  using Owner = std::unique_ptr<void, aclError (*)(void*)>;

  Owner stream_{nullptr, aclrtDestroyStream};
  std::vector<Owner> blocks_;
  std::vector<std::unique_ptr<aclTensor, aclnnStatus (*)(const aclTensor*)>> tensors_;
};

}  // namespace axisfold::self_check
